/* Where netCDF reads a variable otherwise than HDF5 reads its dataset. */
#ifndef FORMATS_HDF5_NETCDF_VARIABLES_H
#define FORMATS_HDF5_NETCDF_VARIABLES_H

#include "core/dtype.h"
#include "core/number.h"
#include "core/shape.h"
#include "formats/hdf5/scales/scale_index.h"

/* Lengthens the dataset's shape to that of its unlimited dimensions, if it is a netCDF variable. */
void netcdf_extend_shape(hid_t dataset, ScaleIndex *index, Shape *shape);

/* Whether it is a netCDF variable in which the default fill value, which is given, means that an
 * element was never written. */
bool netcdf_uses_default_fill(hid_t dataset, Number fill);

#endif
