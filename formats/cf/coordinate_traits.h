/* Reads what the attributes of coordinates say of their meaning. */
#ifndef FORMATS_HDF5_COORDINATE_TRAITS_H
#define FORMATS_HDF5_COORDINATE_TRAITS_H

#include "formats/hdf5/library/library.h"
#include "formats/metadata/coordinates.h"

/* Sets the units, the standard name and the axis. */
void h5_read_meaning(hid_t dataset, CoordinateTraits *traits);

/* What scale_factor and add_offset make of stored values. */
Conversion h5_read_unpacking(hid_t dataset);

/* Whether both lack units, or have the same in any spelling. */
bool h5_same_units(hid_t a, hid_t b);

/* For coordinates of that name. */
bool h5_holds_times(hid_t dataset, const char *name);

#endif
