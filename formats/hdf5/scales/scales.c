#include "formats/hdf5/scales/scales.h"

#include "formats/hdf5/dialects/matlab.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/library/types.h"

#include <limits.h>
#include <string.h>

bool h5_is_dimension_scale(hid_t dataset)
{
    return h5_attribute_begins(dataset, "CLASS", "DIMENSION_SCALE");
}

bool h5_is_bare_dimension(hid_t scale)
{
    return h5_attribute_begins(scale, "NAME", H5_BARE_DIMENSION);
}

/* H5DSiterate_scales trusts the list to be as long as the rank, which in a file it need not be. */
void h5_visit_scales(hid_t dataset, ScaleVisitor *visit, void *context)
{
    if (H5Aexists(dataset, "DIMENSION_LIST") <= 0)
        return;
    int rank = h5_dataset_shape(dataset).rank;
    hid_t attribute = H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t scales[H5S_MAX_RANK];
    if (H5Sget_simple_extent_npoints(space) == rank && h5_attribute_read(attribute, type, scales)) {
        for (int axis = 0; axis < rank; axis++) {
            for (size_t i = 0; i < scales[axis].len; i++)
                visit(context, axis, (const hobj_ref_t *)scales[axis].p + i);
            H5free_memory(scales[axis].p);
        }
    }
    h5_release(type);
    h5_release(space);
    h5_release(attribute);
}

typedef struct {
    hid_t dataset;
    int axis;
    hid_t scale;
    bool is_damaged; /* the scale is there, but will not open */
    Text link;       /* its name then, if that was found */
} ScaleSearch;

/* A deleted scale leaves its reference behind, but no link. */
static void open_first(void *context, int axis, const hobj_ref_t *scale)
{
    ScaleSearch *search = context;
    if (axis != search->axis || search->scale >= 0 || search->is_damaged)
        return;
    search->scale = H5Rdereference2(search->dataset, H5P_DEFAULT, H5R_OBJECT, scale);
    search->is_damaged =
        search->scale < 0 && h5_may_be_linked(search->dataset, *scale, &search->link);
}

/* The caller releases the scale and frees the link. */
static ScaleSearch find_scale(hid_t dataset, int axis)
{
    ScaleSearch search = {.dataset = dataset, .axis = axis, .scale = H5I_INVALID_HID};
    h5_visit_scales(dataset, open_first, &search);
    if (search.scale < 0 && !search.is_damaged && axis == 0 && h5_is_dimension_scale(dataset) &&
        H5Iinc_ref(dataset) >= 0)
        search.scale = dataset;
    return search;
}

hid_t h5_open_scale(hid_t dataset, int axis)
{
    ScaleSearch search = find_scale(dataset, axis);
    text_free(&search.link);
    return search.scale;
}

bool h5_scale_is_damaged(hid_t dataset, int axis)
{
    ScaleSearch search = find_scale(dataset, axis);
    text_free(&search.link);
    h5_release(search.scale);
    return search.is_damaged;
}

static void add_name(const ScaleSearch *found, ScaleIndex *index, Text *name)
{
    h5_attribute_string(found->dataset, "DIMENSION_LABELS", found->axis, name);
    if (name->length > 0)
        return;
    char path[PATH_MAX];
    const char *indexed = index && found->scale >= 0 ? scale_index_name(index, found->scale) : NULL;
    if (found->link.length > 0)
        text_add(name, found->link.data);
    else if (found->is_damaged)
        text_printf(name, "dim_%d", found->axis);
    else if (indexed)
        text_add(name, indexed);
    else if (found->scale >= 0 && H5Iget_name(found->scale, path, sizeof path) > 0 &&
             strrchr(path, '/'))
        text_add(name, strrchr(path, '/') + 1);
}

void h5_add_dimension_name(hid_t dataset, int axis, ScaleIndex *index, Text *name)
{
    ScaleSearch found = find_scale(dataset, axis);
    add_name(&found, index, name);
    text_free(&found.link);
    h5_release(found.scale);
}

static bool can_be_coordinates(hid_t scale)
{
    hid_t type = H5Dget_type(scale);
    DType dtype = h5_dtype(type);
    bool suits =
        (dtype != DTYPE_NONE && !dtype_is_complex(dtype)) || H5Tget_class(type) == H5T_STRING;
    h5_release(type);
    return suits && h5_dataset_shape(scale).rank == 1 && !h5_is_bare_dimension(scale);
}

int64_t h5_coordinates_length(hid_t scale)
{
    return can_be_coordinates(scale) ? h5_dataset_shape(scale).dim[0] : 0;
}

static bool read_dimension(hid_t dataset, const Shape *shape, int axis, Metadata *metadata)
{
    Text name = {0};
    ScaleSearch found = find_scale(dataset, axis);
    hid_t scale = found.scale;
    add_name(&found, NULL, &name);
    text_free(&found.link);
    StringList *names = &metadata->names;
    bool read = !name.failed && (name.length == 0 || string_list_add(names, name.data));
    bool is_named = read && name.length > 0;
    int64_t extent = shape->dim[axis];
    bool has_any = is_named && scale >= 0 && can_be_coordinates(scale);
    bool has_all = has_any && h5_dataset_shape(scale).dim[0] == extent;
    metadata->dimension[h5_is_reversed(dataset) ? shape->rank - 1 - axis : axis] = (Dimension){
        .name = is_named ? names->items[names->count - 1] : NULL,
        .owner = metadata,
        /* Damage is then reported by whatever wants them, and by nothing else. */
        .has_coordinates = is_named && (found.is_damaged || has_all),
        .has_odd_coordinates = has_any && !has_all,
        .unlimited = is_named && h5_is_unlimited(dataset, axis),
        .stored_axis = axis,
        .extent = extent,
        .taken = {0, 1, extent},
    };
    h5_release(scale);
    text_free(&name);
    return read;
}

/* netCDF has no bool, so xarray stores a byte and names the type in an attribute. */
static bool is_logical(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    bool is_byte = H5Tget_class(type) == H5T_INTEGER && H5Tget_size(type) == 1;
    h5_release(type);
    return matlab_is_logical(dataset) || (is_byte && h5_attribute_is(dataset, "dtype", "bool"));
}

Metadata *h5_read_metadata(hid_t dataset, const ArrayName *name, const Shape *shape, Error *error)
{
    Metadata *metadata = allocate(sizeof *metadata, error);
    bool read = metadata && string_list_add(&metadata->files, name->path) &&
                string_list_add(&metadata->datasets, name->dataset);
    for (int axis = 0; read && axis < shape->rank; axis++)
        read = read_dimension(dataset, shape, axis, metadata);
    if (read) {
        metadata->label = name->label;
        metadata->is_logical = is_logical(dataset);
        h5_attribute_string(dataset, "units", 0, &metadata->units);
    }
    if (read && !metadata->units.failed)
        return metadata;
    metadata_free(metadata);
    (void)fail_no_memory(error);
    return NULL;
}
