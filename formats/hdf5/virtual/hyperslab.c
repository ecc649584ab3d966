#include "formats/hdf5/virtual/hyperslab.h"

#include "core/index_map.h"

/* The length of a comb until its source has given it one. */
#define ENDLESS INT64_MAX

static bool read_axis(Hyperslab *slab, int axis, SlabAxis stated)
{
    uint64_t start = stated.start;
    uint64_t count = stated.count;
    bool is_endless = count == H5S_UNLIMITED || stated.block == H5S_UNLIMITED;
    uint64_t block = stated.block == H5S_UNLIMITED ? 1 : stated.block;
    uint64_t stride = count == 1 ? block : stated.stride;
    if (start > LARGEST_INDEX || stride > LARGEST_INDEX || block == 0 || block > stride ||
        count == 0 || (!is_endless && count > LARGEST_INDEX / stride))
        return false;
    slab->stride[axis] = (int64_t)stride;
    slab->block[axis] = (int64_t)block;
    slab->endless_axis = is_endless ? axis : slab->endless_axis;
    slab->comb[axis] = comb_of((int64_t)start, (int64_t)stride, (int64_t)block,
                               is_endless ? ENDLESS : (int64_t)(count * block));
    return true;
}

/* Takes the dataspace over. False if its selection is not regular. */
static bool state_selection(StatedSelection *selection, hid_t space)
{
    hsize_t start[H5S_MAX_RANK];
    hsize_t stride[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    hsize_t block[H5S_MAX_RANK];
    H5S_sel_type type = H5Sget_select_type(space);
    bool is_slab = type == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0 &&
                   H5Sget_regular_hyperslab(space, start, stride, count, block) >= 0;
    selection->is_all = type == H5S_SEL_ALL;
    selection->rank = is_slab ? H5Sget_simple_extent_ndims(space) : 0;
    h5_release(space);
    for (int axis = 0; is_slab && axis < selection->rank; axis++)
        selection->axis[axis] = (SlabAxis){start[axis], stride[axis], count[axis], block[axis]};
    return is_slab || selection->is_all;
}

static bool read_selection(Hyperslab *slab, const StatedSelection *selection, const Shape *shape)
{
    bool is_regular = selection->is_all || selection->rank == shape->rank;
    slab->endless_axis = NO_AXIS;
    slab->is_all = selection->is_all;
    for (int axis = 0; is_regular && axis < shape->rank; axis++)
        if (selection->is_all)
            slab->comb[axis] = comb_of(0, 1, 1, shape->dim[axis]);
        else
            is_regular = read_axis(slab, axis, selection->axis[axis]);
    return is_regular;
}

static hid_t space_of(const MappingEntry *entry, MappingSide side)
{
    return (side == SIDE_TO ? H5Pget_virtual_vspace : H5Pget_virtual_srcspace)(entry->creation,
                                                                               entry->index);
}

bool hyperslab_read(Hyperslab *slab, const MappingEntry *entry, MappingSide side,
                    const Shape *shape)
{
    const StatedMapping *stated = entry->stated;
    StatedSelection own;
    if (stated)
        return read_selection(slab, side == SIDE_TO ? &stated->to : &stated->from, shape);
    return state_selection(&own, space_of(entry, side)) && read_selection(slab, &own, shape);
}

bool hyperslab_enclose(Hyperslab *slab, const MappingEntry *entry, MappingSide side,
                       const Shape *shape)
{
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    hid_t space = entry->stated ? H5I_INVALID_HID : space_of(entry, side);
    StatedSelection bounds = {.rank = H5Sget_simple_extent_ndims(space)};
    bool known = H5Sget_select_npoints(space) > 0 && H5Sget_select_bounds(space, low, high) >= 0;
    h5_release(space);
    for (int axis = 0; known && axis < bounds.rank; axis++)
        bounds.axis[axis] = (SlabAxis){low[axis], 1, high[axis] - low[axis] + 1, 1};
    return known && read_selection(slab, &bounds, shape);
}

static void cut(Comb *comb, int64_t length)
{
    *comb = comb_of(comb->start, comb->stride, comb->block, length);
}

bool hyperslabs_give_ends(Hyperslab *to, Hyperslab *from, int block, const Shape *source_shape)
{
    int axis = to->endless_axis;
    if (axis == NO_AXIS)
        return from->endless_axis == NO_AXIS;
    Comb *comb = &to->comb[axis];
    if (from->endless_axis != NO_AXIS) {
        Comb *source = &from->comb[from->endless_axis];
        cut(source, comb_count_before(source, source_shape->dim[from->endless_axis]));
        cut(comb, source->length);
        return true;
    }
    if (block < 0 || block > LARGEST_INDEX / to->stride[axis])
        return false;
    *comb = comb_of(comb->start + block * to->stride[axis], 1, 1, to->block[axis]);
    return true;
}
