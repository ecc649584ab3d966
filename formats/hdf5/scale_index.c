#include "formats/hdf5/scale_index.h"

#include "core/sizes.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/shapes.h"

#include <string.h>

static herr_t note_link(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    ScaleIndex *index = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    const int64_t *first =
        object_table_add(&index->linked, h5_link_key(root, link, index->file), index->paths.count);
    return first && (*first < index->paths.count || string_list_add(&index->paths, path)) ? 0 : -1;
}

/* Returns the scale's key. Damage elsewhere in the file may leave the index incomplete. */
static ObjectKey turn_to(ScaleIndex *index, hid_t scale)
{
    ObjectKey key = h5_object_key(scale);
    if (index->has_links && key.device == index->file.device && key.inode == index->file.inode)
        return key;
    scale_index_free(index);
    *index = (ScaleIndex){key, .has_links = true};
    H5Lvisit_by_name(scale, "/", H5_INDEX_NAME, H5_ITER_NATIVE, note_link, index, H5P_DEFAULT);
    return key;
}

const char *scale_index_name(ScaleIndex *index, hid_t scale)
{
    const int64_t *first = object_table_find(&index->linked, turn_to(index, scale));
    return first && *first < index->paths.count ? basename(index->paths.items[*first]) : NULL;
}

typedef struct {
    ScaleIndex *index;
    hid_t dataset;
    Shape shape;
} Variable;

static void note_longest(Variable *variable)
{
    for (int axis = 0; axis < variable->shape.rank; axis++)
        if (h5_is_unlimited(variable->dataset, axis))
            variable->index->longest = max64(variable->index->longest, variable->shape.dim[axis]);
}

static void note_length(void *context, int axis, const hobj_ref_t *scale)
{
    const Variable *variable = context;
    ObjectKey key = variable->index->file;
    key.address = *scale;
    int64_t *length = object_table_add(&variable->index->lengths, key, 0);
    if (length)
        *length = max64(*length, variable->shape.dim[axis]);
}

static void note_lengths(Variable *variable)
{
    h5_visit_scales(variable->dataset, note_length, variable);
    hobj_ref_t own;
    if (variable->shape.rank > 0 && h5_is_dimension_scale(variable->dataset) &&
        !h5_is_bare_dimension(variable->dataset) &&
        H5Rcreate(&own, variable->dataset, ".", H5R_OBJECT, -1) >= 0)
        note_length(variable, 0, &own);
}

static void visit_variables(ScaleIndex *index, hid_t scale, void (*visit)(Variable *variable))
{
    hid_t root = H5Gopen2(scale, "/", H5P_DEFAULT);
    for (int i = 0; i < index->paths.count; i++) {
        hid_t object = H5Oopen(root, index->paths.items[i], H5P_DEFAULT);
        if (object >= 0 && H5Iget_type(object) == H5I_DATASET)
            visit(&(Variable){index, object, h5_dataset_shape(object)});
        h5_release(object);
    }
    h5_release(root);
}

int64_t scale_index_length(ScaleIndex *index, hid_t scale, int64_t least)
{
    ObjectKey key = turn_to(index, scale);
    /* Shapes are quicker to read than what is attached, and nearly always settle it. */
    if (!index->has_longest)
        visit_variables(index, scale, note_longest);
    index->has_longest = true;
    if (least >= index->longest)
        return least;
    if (!index->has_lengths)
        visit_variables(index, scale, note_lengths);
    index->has_lengths = true;
    const int64_t *length = object_table_find(&index->lengths, key);
    return length ? max64(*length, least) : least;
}

void scale_index_free(ScaleIndex *index)
{
    string_list_free(&index->paths);
    object_table_free(&index->linked);
    object_table_free(&index->lengths);
    *index = (ScaleIndex){0};
}
