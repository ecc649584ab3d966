/* Describes datasets for the catalog. */
#include "formats/hdf5/dialects/matlab.h"
#include "formats/hdf5/dialects/netcdf_variables.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/attribute_memory.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/read/contents.h"
#include "formats/hdf5/read/lookup.h"
#include "formats/hdf5/scales/scales.h"

#include <string.h>

/* So much for attributes is part of the fixed overhead. */
enum { FREE_BYTES = 16 << 20 };

static herr_t add_attribute(hid_t dataset, const char *name, const H5A_info_t *about, void *context)
{
    (void)about;
    ArrayInfo *info = context;
    if (h5_is_bookkeeping(name))
        return 0;
    Text value = {0};
    h5_attribute_json(dataset, name, &value);
    bool added = !value.failed && string_list_add(&info->attribute_names, name) &&
                 string_list_add(&info->attribute_values, value.length ? value.data : "null");
    text_free(&value);
    return added ? 0 : -1;
}

static bool add_dimensions(hid_t dataset, ScaleIndex *index, ArrayInfo *info)
{
    int rank = info->shape.rank;
    bool added = true;
    for (int axis = 0; added && axis < rank; axis++) {
        Text name = {0};
        h5_add_dimension_name(dataset, h5_is_reversed(dataset) ? rank - 1 - axis : axis, index,
                              &name);
        added = !name.failed && string_list_add(&info->dimensions, text_string(&name));
        text_free(&name);
    }
    return added;
}

typedef struct {
    hid_t file;
    const ArrayName *name;
    const CatalogVisitor *visitor;
    bool is_of_group;
    ScaleIndex index;
} Listing;

/* Sets `variable` to the name by which netCDF knows a dataset that it has renamed. */
static void add_variable_name(Text *variable, const char *path)
{
    const char *last = basename(path);
    if (strncmp(last, H5_NAMESAKE_PREFIX, strlen(H5_NAMESAKE_PREFIX)) == 0)
        text_printf(variable, "%.*s%s", (int)(last - path), path,
                    last + strlen(H5_NAMESAKE_PREFIX));
}

static bool visit_dataset(Listing *listing, const StringList *paths, Error *error)
{
    const ArrayName *name = listing->name;
    const CatalogVisitor *visitor = listing->visitor;
    hid_t dataset = H5Dopen2(listing->file, paths->items[0], H5P_DEFAULT);
    if (dataset < 0)
        return h5_fail(error, ERROR_DATA, name->label, "open one of its datasets");
    int64_t needed = h5_attribute_memory(dataset, ATTRIBUTES_AS_JSON, visitor->memory) - FREE_BYTES;
    if (needed > visitor->memory) {
        visitor->skip(visitor->context, name->path, needed);
        h5_release(dataset);
        return true;
    }
    hid_t type = H5Dget_type(dataset);
    hid_t space = H5Dget_space(dataset);
    hid_t creation = H5Dget_create_plist(dataset);
    Text variable = {0};
    add_variable_name(&variable, paths->items[0]);
    ArrayInfo info = {.file = name->path,
                      .name = paths->items[0],
                      .variable = variable.data,
                      .links = {paths->items + 1, paths->count - 1},
                      .is_placeholder = listing->is_of_group && h5_is_bare_dimension(dataset),
                      .is_scale = h5_is_dimension_scale(dataset),
                      .dtype = matlab_is_encoded(dataset) ? "MATLAB object" : h5_type_name(type),
                      .chunks = h5_chunks(creation)};
    info.shapeless = !h5_shape(space, &info.shape);
    netcdf_extend_shape(dataset, &listing->index, &info.shape);
    if (h5_is_reversed(dataset)) {
        info.shape = shape_reversed(&info.shape);
        info.chunks = shape_reversed(&info.chunks);
    }
    bool described =
        h5_filter_names(creation, &info.filters) &&
        add_dimensions(dataset, &listing->index, &info) &&
        H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, &info) >= 0;
    if (described)
        visitor->visit(visitor->context, &info);
    else
        h5_fail(error, ERROR_DATA, name->label, "describe one of its datasets");
    text_free(&variable);
    string_list_free(&info.filters);
    string_list_free(&info.dimensions);
    string_list_free(&info.attribute_names);
    string_list_free(&info.attribute_values);
    h5_release(creation);
    h5_release(space);
    h5_release(type);
    h5_release(dataset);
    return described;
}

static bool visit_item(Listing *listing, const Content *item, Error *error)
{
    if (item->reach == REACH_DATASET)
        return visit_dataset(listing, &item->paths, error);
    ArrayInfo link = {.file = listing->name->path,
                      .name = item->paths.items[0],
                      .dtype = item->reach == REACH_DANGLING ? "dangling link" : "unreadable link",
                      .shapeless = true};
    listing->visitor->visit(listing->visitor->context, &link);
    return true;
}

bool hdf5_list(const ArrayName *name, Input *input, const CatalogVisitor *visitor, Error *error)
{
    ArrayName found = *name;
    h5_lock(name->label);
    Listing listing = {h5_open_file(name, input, error), name, .visitor = visitor};
    hid_t object = H5I_INVALID_HID;
    if (listing.file >= 0) {
        h5_find_as_typed(listing.file, found.dataset);
        h5_find_namesake(listing.file, found.dataset);
        object = h5_open_object(listing.file, &found, error);
    }
    Contents contents = {0};
    bool listed = object >= 0 && (h5_list_contents(object, found.dataset, &contents) ||
                                  h5_fail(error, ERROR_DATA, name->label, "list its datasets"));
    listing.is_of_group = listed && H5Iget_type(object) == H5I_GROUP;
    for (int i = 0; listed && i < contents.count; i++)
        listed = visit_item(&listing, &contents.item[i], error);
    contents_free(&contents);
    scale_index_free(&listing.index);
    h5_release(object);
    h5_release(listing.file);
    return h5_finish(listed, "read", error);
}
