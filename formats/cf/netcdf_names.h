/* netCDF's rules for the names of groups, variables, dimensions and attributes. */
#ifndef FORMATS_HDF5_NETCDF_NAMES_H
#define FORMATS_HDF5_NETCDF_NAMES_H

#include "core/error.h"

enum { NETCDF_NAME_CAPACITY = 257 };

/* Writes the nearest legal name: what netCDF forbids becomes an underscore, or is cut off. */
void netcdf_mend_name(char mended[NETCDF_NAME_CAPACITY], const char *name, size_t length);

/* Fails with ERROR_USAGE, naming `label`, if the first `length` bytes of `name` are not legal. */
bool netcdf_check_name(const char *name, size_t length, const char *label, Error *error);

/* The same for each part of a path from the root. */
bool netcdf_check_path(const char *path, const char *label, Error *error);

#endif
