/* Writes attributes. Each function replaces one of the same name. */
#ifndef FORMATS_HDF5_ATTRIBUTE_WRITER_H
#define FORMATS_HDF5_ATTRIBUTE_WRITER_H

#include "core/dtype.h"
#include "core/number.h"
#include "formats/dataset/attribute.h"
#include "formats/hdf5/library/library.h"

/* As UTF-8: netCDF's text if `for_netcdf`, or else what h5py reads as a str. */
bool h5_attribute_set_text(hid_t object, const char *name, const char *value, bool for_netcdf);

/* Numbers are stored as `dtype`, which must hold them. */
bool h5_attribute_set(hid_t object, const char *name, const Attribute *value, DType dtype,
                      bool for_netcdf);

/* The number must fit `dtype`. */
bool h5_attribute_set_number(hid_t object, const char *name, Number number, DType dtype);

/* Writes nothing if `count` is 0. */
bool h5_attribute_set_integers(hid_t object, const char *name, const int64_t *values, int count);

/* Leaves out references, which mean nothing in another file, and with `for_netcdf` whatever is
 * neither numbers nor text. A name that netCDF forbids is then mended. */
bool h5_attribute_copy(hid_t from, hid_t to, const char *name, bool for_netcdf);

#endif
