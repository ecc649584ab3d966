#include "formats/hdf5/virtual/mappings.h"

#include "core/sizes.h"
#include "formats/hdf5/outline/outline.h"
#include "formats/hdf5/virtual/source_names.h"

#include <stdlib.h>

void rows_widen(Rows *rows, Rows more)
{
    *rows = (Rows){min64(rows->first, more.first), max64(rows->last, more.last)};
}

typedef struct {
    bool (*visit)(void *context, const MappingEntry *entry);
    void *context;
} Visitor;

static bool visit_stated(void *context, const StatedMapping *stated)
{
    const Visitor *visitor = context;
    return visitor->visit(
        visitor->context,
        &(MappingEntry){H5I_INVALID_HID, 0, -1, stated->file_name, stated->name, stated});
}

bool h5_visit_mappings(hid_t dataset, hid_t creation,
                       bool (*visit)(void *context, const MappingEntry *entry), void *context)
{
    uint64_t bytes;
    const uint8_t *stated = h5_outline_block(dataset, &bytes);
    if (stated)
        return mapping_block_visit(stated, bytes, visit_stated, &(Visitor){visit, context});
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        char file_form[PATH_MAX] = "";
        char name_form[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file_form, sizeof file_form);
        H5Pget_virtual_dsetname(creation, i, name_form, sizeof name_form);
        bool is_numbered = true;
        for (int block = 0; is_numbered; block++) {
            char file_name[PATH_MAX];
            char name[PATH_MAX];
            is_numbered = h5_expand_source_name(file_form, block, file_name);
            is_numbered |= h5_expand_source_name(name_form, block, name);
            if (is_numbered && h5_series_ends(dataset, file_form, name_form, block))
                break;
            if (!visit(context, &(MappingEntry){creation, i, is_numbered ? block : -1, file_name,
                                                name, NULL}))
                return false;
        }
    }
    return true;
}

int64_t mappings_memory(int64_t count)
{
    enum { MAPPING_BYTES = 32 << 10, FREE_MAPPINGS = 256 };
    return max64(count - FREE_MAPPINGS, 0) * MAPPING_BYTES;
}

bool h5_read_fill(hid_t creation, hid_t type, void *fill)
{
    H5D_fill_value_t kind;
    return H5Pfill_value_defined(creation, &kind) >= 0 &&
           (kind != H5D_FILL_VALUE_USER_DEFINED || H5Pget_fill_value(creation, type, fill) >= 0);
}

typedef struct {
    int rank;
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
} Slab;

/* The axis along which the selection has no end, or -1. */
static int endless_axis(hid_t space, Slab *slab)
{
    slab->rank = H5Sget_simple_extent_ndims(space);
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0 ||
        H5Sget_regular_hyperslab(space, slab->start, slab->stride, slab->count, slab->block) < 0)
        return -1;
    for (int axis = 0; axis < slab->rank; axis++)
        if (slab->count[axis] == H5S_UNLIMITED || slab->block[axis] == H5S_UNLIMITED)
            return axis;
    return -1;
}

static void select_slab(hid_t space, H5S_seloper_t operation, const Slab *slab)
{
    H5Sselect_hyperslab(space, operation, slab->start, slab->stride, slab->count, slab->block);
}

/* Selects the first so many layers of an endless slab. */
static void select_layers(hid_t space, Slab slab, int axis, hsize_t layers)
{
    hsize_t block = slab.block[axis];
    hsize_t whole = slab.count[axis] = layers / block;
    H5Sselect_none(space);
    if (whole > 0)
        select_slab(space, H5S_SELECT_SET, &slab);
    slab.start[axis] += whole * slab.stride[axis];
    slab.count[axis] = 1;
    slab.block[axis] = layers % block;
    if (slab.block[axis] > 0)
        select_slab(space, whole > 0 ? H5S_SELECT_OR : H5S_SELECT_SET, &slab);
}

/* How many layers of an endless slab lie within the dataspace. */
static hsize_t layers_within(hid_t space, const Slab *slab, int axis)
{
    hsize_t extents[H5S_MAX_RANK] = {0};
    H5Sget_simple_extent_dims(space, extents, NULL);
    hsize_t length = extents[axis] > slab->start[axis] ? extents[axis] - slab->start[axis] : 0;
    hsize_t block = slab->block[axis];
    hsize_t stride = slab->stride[axis];
    if (block == H5S_UNLIMITED || stride == 0)
        return length;
    return length / stride * block + (length % stride < block ? length % stride : block);
}

static Rows rows_of(hid_t space)
{
    hsize_t low[H5S_MAX_RANK] = {0};
    hsize_t high[H5S_MAX_RANK] = {0};
    bool known = H5Sget_select_bounds(space, low, high) >= 0 && high[0] <= INT64_MAX;
    return known ? (Rows){(int64_t)low[0], (int64_t)high[0]} : ALL_ROWS;
}

void mapping_select(Mapping *mapping, const MappingEntry *entry, hid_t source)
{
    hid_t whole = H5Dget_space(source);
    mapping->to = H5Pget_virtual_vspace(entry->creation, entry->index);
    mapping->from = H5Pget_virtual_srcspace(entry->creation, entry->index);
    /* The file does not record the source's shape. */
    if (H5Sget_select_type(mapping->from) == H5S_SEL_ALL) {
        h5_release(mapping->from);
        mapping->from = H5Scopy(whole);
    }
    Slab to;
    Slab from;
    int to_axis = endless_axis(mapping->to, &to);
    int from_axis = endless_axis(mapping->from, &from);
    bool grows = to_axis >= 0 && from_axis >= 0;
    if (grows) {
        hsize_t layers = layers_within(whole, &from, from_axis);
        select_layers(mapping->from, from, from_axis, layers);
        select_layers(mapping->to, to, to_axis, layers);
    } else if (to_axis >= 0) {
        to.start[to_axis] += (hsize_t)max64(entry->block, 0) * to.stride[to_axis];
        to.count[to_axis] = 1;
        select_slab(mapping->to, H5S_SELECT_SET, &to);
    }
    /* A source that may grow is opened for its shape, whatever is read. */
    mapping->rows = grows ? ALL_ROWS : rows_of(mapping->to);
    h5_release(whole);
}

void mapping_clear(Mapping *mapping)
{
    while (mapping->sources) {
        Mapping *source = mapping->sources;
        mapping->sources = source->next;
        mapping_clear(source);
        free(source);
    }
    if (mapping->from > 0)
        h5_release(mapping->from);
    if (mapping->to > 0)
        h5_release(mapping->to);
    free(mapping->readable);
    free(mapping->chunks);
    free(mapping->path);
    free(mapping->name);
    *mapping = (Mapping){0};
}
