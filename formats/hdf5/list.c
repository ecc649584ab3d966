/* Describes datasets for the catalog. */
#include "formats/hdf5/attribute_memory.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/files.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/lookup.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/shapes.h"
#include "formats/hdf5/tree.h"
#include "formats/hdf5/types.h"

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

static bool add_dimensions(hid_t dataset, ArrayInfo *info)
{
    int rank = info->shape.rank;
    bool added = true;
    for (int axis = 0; added && axis < rank; axis++) {
        Text name = {0};
        h5_add_dimension_name(dataset, h5_is_reversed(dataset) ? rank - 1 - axis : axis, &name);
        added = !name.failed && string_list_add(&info->dimensions, text_string(&name));
        text_free(&name);
    }
    return added;
}

static bool visit_dataset(hid_t file, const ArrayName *name, const char *path,
                          const CatalogVisitor *visitor, Error *error)
{
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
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
    ArrayInfo info = {.file = name->path,
                      .name = path,
                      .dtype = h5_type_name(type),
                      .chunks = h5_chunks(creation)};
    info.shapeless = !h5_shape(space, &info.shape);
    if (h5_is_reversed(dataset)) {
        info.shape = shape_reversed(&info.shape);
        info.chunks = shape_reversed(&info.chunks);
    }
    bool described =
        h5_filter_names(creation, &info.filters) && add_dimensions(dataset, &info) &&
        H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, &info) >= 0;
    if (described)
        visitor->visit(visitor->context, &info);
    else
        h5_fail(error, ERROR_DATA, name->label, "describe one of its datasets");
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

bool hdf5_list(const ArrayName *name, const Input *input, const CatalogVisitor *visitor,
               Error *error)
{
    h5_lock(name->label);
    hid_t file = h5_open_file(name, input, error);
    hid_t object = file < 0 ? file : h5_open_object(file, name, error);
    StringList paths = {0};
    bool listed = object >= 0 && (h5_find_datasets(object, name->dataset, &paths) ||
                                  h5_fail(error, ERROR_DATA, name->label, "list its datasets"));
    for (int i = 0; listed && i < paths.count; i++)
        listed = visit_dataset(file, name, paths.items[i], visitor, error);
    string_list_free(&paths);
    h5_release(object);
    h5_release(file);
    return h5_finish(listed, "read", error);
}
