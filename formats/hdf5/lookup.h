/* Finds the object that a name means, or explains why there is none. */
#ifndef FORMATS_HDF5_LOOKUP_H
#define FORMATS_HDF5_LOOKUP_H

#include "formats/array_name.h"
#include "formats/hdf5/library.h"

/* Opens the named group or dataset, or the root. Negative if it fails; the error suggests a near
 * name. */
hid_t h5_open_object(hid_t file, const ArrayName *name, Error *error);

/* Replaces name->dataset, if it names a group or nothing, by the only numeric dataset there. */
bool h5_choose_dataset(hid_t file, ArrayName *name, Error *error);

/* netCDF hides a variable that has a dimension's name, but is not its coordinates, by a prefix.
 * Changes the path of the dimension to that of such a variable, if there is one. */
void h5_find_namesake(hid_t file, char path[PATH_MAX]);

#endif
