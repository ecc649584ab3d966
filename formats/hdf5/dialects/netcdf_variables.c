#include "formats/hdf5/dialects/netcdf_variables.h"

#include "formats/cf/packing.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/scales/scales.h"

/* Whether HDF5 itself fills the dataset with netCDF's default. */
static bool is_filled_with(hid_t dataset, Number fill)
{
    hid_t creation = H5Dget_create_plist(dataset);
    H5D_fill_value_t status = H5D_FILL_VALUE_UNDEFINED;
    double own = 0;
    bool is_filled = H5Pfill_value_defined(creation, &status) >= 0 &&
                     status == H5D_FILL_VALUE_USER_DEFINED &&
                     H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &own) >= 0 && own == fill.real;
    h5_release(creation);
    return is_filled;
}

/* No one sign is in the files of every release of netCDF. */
static bool is_variable(hid_t dataset)
{
    if (H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
        H5Aexists_by_name(dataset, "/", "_nc3_strict", H5P_DEFAULT) > 0 ||
        H5Aexists(dataset, "_Netcdf4Dimid") > 0 || H5Aexists(dataset, "_Netcdf4Coordinates") > 0)
        return true;
    hid_t scale = h5_open_scale(dataset, 0);
    bool is_dimension =
        scale >= 0 && (H5Aexists(scale, "_Netcdf4Dimid") > 0 || h5_is_bare_dimension(scale));
    h5_release(scale);
    return is_dimension;
}

void netcdf_extend_shape(hid_t dataset, ScaleIndex *index, Shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        hid_t scale = h5_is_unlimited(dataset, axis) && is_variable(dataset)
                          ? h5_open_scale(dataset, axis)
                          : H5I_INVALID_HID;
        if (scale >= 0 && h5_is_unlimited(scale, 0))
            shape->dim[axis] = scale_index_length(index, scale, shape->dim[axis]);
        h5_release(scale);
    }
}

bool netcdf_uses_default_fill(hid_t dataset, Number fill)
{
    /* A float that is filled so is netCDF's, whatever else its file says. */
    return is_variable(dataset) || (fill.is_float && is_filled_with(dataset, fill));
}
