/* Opens the dataset that a name means, if it can be read as an array. */
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/dialects/matlab.h"
#include "formats/hdf5/dialects/netcdf_variables.h"
#include "formats/hdf5/dialects/nexus.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/read/lookup.h"

/* Newer releases give no shape at all if a numbered source will not open, and do not say which. */
static void explain_missing_shape(hid_t id, const char *label, Error *error)
{
    StringList files = {0};
    Survey survey = {0};
    if (!h5_is_virtual(id) || h5_check_storage(id, label, &files, &survey, error))
        error_set(error, ERROR_DATA, "%s: its shape cannot be read", label);
    survey_free(&survey);
    string_list_free(&files);
}

static bool check_readable(Variable *variable, const char *label, Error *error)
{
    hid_t id = h5_id(variable);
    hid_t type = H5Dget_type(id);
    hid_t space = H5Dget_space(id);
    bool readable = false;
    if (variable->dtype == DTYPE_NONE)
        error_set(error, ERROR_DATA, "%s: holds %s values%s, not numbers that gpuproc can read",
                  label, variable->type_name,
                  H5Tget_class(type) == H5T_COMPOUND ? " (a table)" : "");
    else if (variable->is_placeholder)
        error_set(error, ERROR_DATA, "%s: is a netCDF dimension without values", label);
    else if (space < 0)
        explain_missing_shape(id, label, error);
    else if (!h5_shape(space, &variable->shape) || matlab_is_empty(id))
        error_set(error, ERROR_DATA, "%s: is a placeholder without data", label);
    else
        readable = matlab_check_plain(id, label, error);
    h5_release(space);
    h5_release(type);
    return readable;
}

static bool extend_shape(H5Variable *self, const char *label, Error *error)
{
    Variable *variable = &self->base;
    self->held = variable->shape;
    ScaleIndex index = {0};
    if (netcdf_default_fill(variable->dtype, &(Number){0}))
        netcdf_extend_shape(self->id, &index, &variable->shape);
    scale_index_free(&index);
    variable->is_padded = !shape_equal(&self->held, &variable->shape);
    return shape_check(&variable->shape, label, error);
}

Variable *h5_choose(Dataset *dataset, ArrayName *name, Error *error)
{
    hid_t file = h5_file(dataset);
    hid_t id = h5_choose_dataset(file, name, error);
    if (id < 0)
        return NULL;
    Variable *variable = h5_variable(dataset, id, name->dataset, error);
    if (!variable || !check_readable(variable, name->label, error) ||
        !extend_shape((H5Variable *)variable, name->label, error)) {
        variable_close(variable);
        return NULL;
    }
    variable->is_logical = matlab_is_logical(id);
    variable->is_scaled_beside = nexus_is_scaled(file, name);
    variable->has_axes_beside = nexus_names_axes(file, name->dataset);
    return variable;
}
