/* Finds and describes datasets for the catalog. */
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/dialects/matlab.h"
#include "formats/hdf5/dialects/netcdf_variables.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/read/contents.h"
#include "formats/hdf5/read/lookup.h"
#include "formats/hdf5/virtual/short_sources.h"

#include <stdio.h>
#include <string.h>

Variable *h5_look_up(Dataset *dataset, ArrayName *name, Error *error)
{
    hid_t file = h5_file(dataset);
    ((H5Dataset *)dataset)->is_listed = true;
    h5_find_as_typed(file, name->dataset);
    h5_find_namesake(file, name->dataset);
    char path[PATH_MAX + 1];
    dataset_tidy_path(path, name->dataset);
    hid_t object = h5_open_object(file, name, error);
    return object < 0 ? NULL : h5_variable(dataset, object, path, error);
}

bool h5_list(Variable *group, Contents *contents, Error *error)
{
    return h5_list_contents(h5_id(group), group->path, contents) ||
           h5_fail(error, ERROR_DATA, group->dataset->label, "list its datasets");
}

static herr_t add_member(hid_t group, const char *name, const H5L_info_t *link, void *names)
{
    (void)group, (void)link;
    /* A variable that netCDF has renamed is reached through its dimension's name. */
    bool is_hidden = strncmp(name, H5_NAMESAKE_PREFIX, strlen(H5_NAMESAKE_PREFIX)) == 0;
    return is_hidden || string_list_add(names, name) ? 0 : -1;
}

bool h5_list_members(Variable *group, StringList *names, Error *error)
{
    return H5Iget_type(h5_id(group)) != H5I_GROUP ||
           H5Literate(h5_id(group), H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_member, names) >= 0 ||
           h5_fail(error, ERROR_DATA, group->dataset->label, "list its datasets");
}

/* Sets `variable` to the name by which netCDF knows a dataset that it has renamed. */
static void add_variable_name(Text *variable, const char *path)
{
    const char *last = basename(path);
    if (strncmp(last, H5_NAMESAKE_PREFIX, strlen(H5_NAMESAKE_PREFIX)) == 0)
        text_printf(variable, "%.*s%s", (int)(last - path), path,
                    last + strlen(H5_NAMESAKE_PREFIX));
}

bool h5_describe(Variable *variable, ArrayInfo *info, Error *error)
{
    H5Variable *self = (H5Variable *)variable;
    hid_t space = H5Dget_space(self->id);
    hid_t creation = H5Dget_create_plist(self->id);
    add_variable_name(&self->alias, variable->path);
    info->variable = self->alias.data;
    info->is_scale = variable->is_coordinates;
    info->dtype = matlab_is_encoded(self->id) ? "MATLAB object" : info->dtype;
    info->stands_for_empty = matlab_is_empty(self->id);
    info->chunks = h5_chunks(creation);
    info->shapeless = !h5_shape(space, &info->shape);
    netcdf_extend_shape(self->id, &((H5Dataset *)variable->dataset)->index, &info->shape);
    bool described =
        h5_filter_names(creation, &info->filters) ||
        h5_fail(error, ERROR_DATA, variable->dataset->label, "describe one of its datasets");
    h5_release(creation);
    h5_release(space);
    return described;
}

bool h5_warn_of_storage(Variable *variable, Warnings *warnings, Error *error)
{
    if (!h5_is_virtual(h5_id(variable)))
        return true;
    char label[sizeof error->message];
    snprintf(label, sizeof label, "%.2000s:%.2000s", variable->dataset->path, variable->path);
    ShortArray array = {label, variable->shape.rank, .reversed = variable->reversed};
    Shortfalls found = {0};
    /* A source that is missing or will not open is left for a job to explain. */
    bool goes_on = !h5_find_short_sources(h5_id(variable), label, false, &found, &(Error){0}) ||
                   shortfalls_warn(&found, &array, warnings, error);
    shortfalls_free(&found);
    return goes_on;
}
