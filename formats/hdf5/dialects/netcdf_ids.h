/* The numbers by which netCDF knows the dimensions of a file. */
#ifndef FORMATS_HDF5_NETCDF_IDS_H
#define FORMATS_HDF5_NETCDF_IDS_H

#include "core/string_list.h"
#include "formats/hdf5/library/library.h"

/* Whether netCDF has written the file, or it has numbered dimensions. */
bool h5_is_netcdf(hid_t file);

/* Numbers the file's scales from 0 without gaps, as readers of the classic model expect: those that
 * had numbers in their old order, and then the new ones. */
bool h5_number_dimensions(hid_t file);

/* Whether a scale of several axes lists this one, or might. Nothing can be attached to those. */
bool h5_is_axis_of_a_scale(hid_t file, hid_t scale);

/* Has netCDF list the variables at those paths last, and in that order. */
bool h5_order_variables(hid_t file, const StringList *paths);

#endif
