/* The attributes that say what a dataset's stored values mean: those of CF, and netCDF's default.
 */
#ifndef FORMATS_HDF5_CONVENTIONS_H
#define FORMATS_HDF5_CONVENTIONS_H

#include "formats/hdf5/library/library.h"
#include "formats/source.h"

/* Reads the packing of a source's dataset, with marks of its stored type. `is_padded` says that
 * netCDF has elements which the dataset lacks, so that it needs a mark. Sets `dtype` to the stored
 * type with the sign that _Unsigned asks for. Fails with ERROR_DATA for an attribute that cannot be
 * understood; the packing then has what the others say. */
bool h5_read_packing(hid_t dataset, const Source *source, bool is_padded, Packing *packing,
                     DType *dtype, Error *error);

/* Adds valid_range, valid_min and valid_max to the source's packing. Fails in the same way. */
bool h5_read_valid_range(hid_t dataset, Source *source, Error *error);

#endif
