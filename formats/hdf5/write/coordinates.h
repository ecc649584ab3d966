/* Copies the coordinates of inputs to an output, a block at a time. */
#ifndef FORMATS_HDF5_COORDINATES_H
#define FORMATS_HDF5_COORDINATES_H

#include "formats/hdf5/write/output_file.h"

/* A new dataset without a name, for an axis of the output. Unwritten, it takes no room. `fill` is
 * as for h5_set_fill. */
hid_t h5_create_scale(const H5Output *output, int axis, hid_t type, const Number *fill);

/* A new type for a copy of the variable; negative if netCDF has none like it. */
hid_t h5_type_like(const H5Output *output, const Variable *original);

/* Sets `scale` to such a dataset with the coordinates that the axis keeps, or to a negative number
 * if it has none. Notes their loss if those of a pattern's files do not fit into one. */
bool h5_copy_coordinates(const H5Output *output, int axis, hid_t *scale, Error *error);

/* Whether two scales in the output's file hold the same values in the same units. */
bool h5_same_coordinates(const H5Output *output, hid_t a, hid_t b);

/* If the dataset has strings, a netCDF-4 file stops claiming the classic model, which lacks them
 * and would make it unreadable. False if that fails. */
bool h5_admit_strings(const H5Output *output, hid_t dataset);

#endif
