#include "formats/hdf5/scales/scales.h"

#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/outline/outline.h"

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
    hid_t file = h5_file_of(search->dataset);
    search->scale = H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, scale);
    h5_release(file);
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
    else if (found->scale >= 0 && !h5_add_name_at_root(found->scale, name) &&
             H5Iget_name(found->scale, path, sizeof path) > 0 && strrchr(path, '/'))
        text_add(name, strrchr(path, '/') + 1);
}

hid_t h5_examine_axis(hid_t dataset, int axis, ScaleIndex *index, Text *name, bool *is_damaged)
{
    ScaleSearch found = find_scale(dataset, axis);
    if (name)
        add_name(&found, index, name);
    text_free(&found.link);
    *is_damaged = found.is_damaged;
    return found.scale;
}
