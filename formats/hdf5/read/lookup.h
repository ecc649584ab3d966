/* Finds the object that a name means, or explains why there is none. */
#ifndef FORMATS_HDF5_LOOKUP_H
#define FORMATS_HDF5_LOOKUP_H

#include "formats/hdf5/library/library.h"
#include "formats/names/array_name.h"

/* Opens the named group or dataset, or the root, as h5_open_outlined does. Negative if it fails;
 * the error suggests a near name. */
hid_t h5_open_object(hid_t file, const ArrayName *name, Error *error);

/* Replaces name->dataset, if it names a group or nothing, by the NeXus signal that that stands for,
 * or else by the only numeric dataset there. Warns if a dangling link lies beside that, or further
 * blocks beside a signal. Returns the open dataset, or a negative number. */
hid_t h5_choose_dataset(hid_t file, ArrayName *name, Error *error);

/* A name may have the very characters \xNN, which were read as one byte. Changes the path to that,
 * if only that exists. */
void h5_find_as_typed(hid_t file, char path[PATH_MAX]);

/* By this, netCDF hides a variable that has a dimension's name but is not its coordinates. */
#define H5_NAMESAKE_PREFIX "_nc4_non_coord_"

/* Changes the path of such a dimension to that of the variable, if there is one. */
void h5_find_namesake(hid_t file, char path[PATH_MAX]);

#endif
