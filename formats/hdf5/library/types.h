/* HDF5's types, and the element types that they stand for. */
#ifndef FORMATS_HDF5_TYPES_H
#define FORMATS_HDF5_TYPES_H

#include "core/dtype.h"
#include "core/text.h"
#include "formats/hdf5/library/library.h"

/* A new little-endian type. bool, float16 and complex numbers are laid out as h5py does. */
hid_t h5_type(DType dtype);

/* A new type that netCDF has and that holds every value of `dtype`; negative if there is none. */
hid_t h5_netcdf_type(DType dtype);

/* The smallest type that holds the values of `type`, or DTYPE_NONE if they are not numbers.
 * It may be a complex one. An enum stands for its integers. */
DType h5_dtype(hid_t type);

/* The name of that type, or else of what `type` holds, such as "string". */
const char *h5_type_name(hid_t type);

/* Whether the bytes of `type` are those of h5_dtype(type), as they are or `swapped`. */
bool h5_type_is_plain(hid_t type, bool *swapped);

/* The bytes of one element in the file, where a string of variable length is not a pointer. */
size_t h5_stored_element_size(hid_t dataset);

/* As Variable.type_details. */
uint64_t h5_type_details(hid_t type);

/* Adds `count` strings of that type, each with a zero byte, and frees those of variable length. */
void h5_take_strings(hid_t type, void *values, int64_t count, Text *strings);

/* The reverse: lays them out as that type, to be freed. It may point into `strings`. */
void *h5_lay_out_strings(hid_t type, const char *strings, int64_t count);

/* Frees what the library has allocated within `count` values that were read as that type. */
void h5_reclaim(hid_t type, int64_t count, void *values);

/* A new type for UTF-8 of variable length. */
hid_t h5_string_type(void);

#endif
