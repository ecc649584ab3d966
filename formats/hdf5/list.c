/* Describes datasets for the catalog. */
#include "core/sizes.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/tree.h"

#include <string.h>

/* The attributes by which dimension scales and netCDF keep their books. */
static bool is_bookkeeping(const char *name)
{
    static const char *const NAMES[] = {"DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST",
                                        "_Netcdf4Dimid", "_Netcdf4Coordinates"};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (strcmp(name, NAMES[i]) == 0)
            return true;
    return false;
}

static herr_t add_attribute(hid_t dataset, const char *name, const H5A_info_t *about, void *context)
{
    (void)about;
    ArrayInfo *info = context;
    if (is_bookkeeping(name))
        return 0;
    Text value = {0};
    h5_attribute_json(dataset, name, &value);
    bool added = !value.failed && string_list_add(&info->attribute_names, name) &&
                 string_list_add(&info->attribute_values, value.length ? value.data : "null");
    text_free(&value);
    return added ? 0 : -1;
}

static void add_last_name(hid_t object, Text *out)
{
    char path[PATH_MAX];
    if (H5Iget_name(object, path, sizeof path) > 0 && strrchr(path, '/'))
        text_add(out, strrchr(path, '/') + 1);
}

/* Names each axis after the first dimension scale attached to it. */
static void name_by_scales(hid_t dataset, int rank, Text *names)
{
    if (H5Aexists(dataset, "DIMENSION_LIST") <= 0)
        return;
    hid_t attribute = H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t scales[H5S_MAX_RANK];
    if (H5Sget_simple_extent_npoints(space) == rank && H5Aread(attribute, type, scales) >= 0) {
        for (int axis = 0; axis < rank; axis++) {
            hid_t scale = scales[axis].len > 0
                              ? H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[axis].p)
                              : H5I_INVALID_HID;
            add_last_name(scale, &names[axis]);
            h5_release(scale);
            H5free_memory(scales[axis].p);
        }
    }
    h5_release(type);
    h5_release(space);
    h5_release(attribute);
}

static bool add_dimensions(hid_t dataset, ArrayInfo *info)
{
    Text names[H5S_MAX_RANK] = {0};
    name_by_scales(dataset, info->shape.rank, names);
    if (info->shape.rank == 1 && h5_is_dimension_scale(dataset) && names[0].length == 0)
        add_last_name(dataset, &names[0]);
    bool added = true;
    for (int axis = 0; axis < info->shape.rank; axis++) {
        if (names[axis].length == 0)
            h5_attribute_string(dataset, "DIMENSION_LABELS", axis, &names[axis]);
        added = added && !names[axis].failed &&
                string_list_add(&info->dimensions, text_string(&names[axis]));
        text_free(&names[axis]);
    }
    return added;
}

static bool visit_dataset(hid_t file, const ArrayName *name, const char *path,
                          const CatalogVisitor *visitor, Error *error)
{
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    if (dataset < 0)
        return h5_fail(error, ERROR_DATA, name->label, "open one of its datasets");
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
    h5_lock();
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
    h5_unlock();
    return listed;
}
