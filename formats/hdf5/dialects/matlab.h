/* What MATLAB's attributes say of the variables in its files. */
#ifndef FORMATS_HDF5_MATLAB_H
#define FORMATS_HDF5_MATLAB_H

#include "formats/hdf5/library/library.h"

bool matlab_is_logical(hid_t dataset);

/* Whether it stands for an empty array. Its numbers are then that array's shape. */
bool matlab_is_empty(hid_t dataset);

/* Whether the group or dataset is an object or a sparse matrix: its numbers are not its values. */
bool matlab_is_encoded(hid_t object);

/* Fails with ERROR_DATA, naming `label`, if it is. */
bool matlab_check_plain(hid_t object, const char *label, Error *error);

/* Whether the path is among the insides of cells and objects, which are no variables. */
bool matlab_is_private(const char *path);

#endif
