#include "formats/hdf5/virtual/regular_mapping.h"

#include "core/index_map.h"
#include "core/sizes.h"

#include <stdlib.h>

/* The length of a comb until its source has given it one. */
#define ENDLESS INT64_MAX
#define LARGEST_INDEX (INT64_MAX / 4)

enum { MOST_COMPARISONS = 1 << 22 };

typedef struct {
    Comb comb[MAX_RANK];
    int64_t stride[MAX_RANK]; /* as stated */
    int64_t block[MAX_RANK];
    int endless_axis;
} Hyperslab;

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

static bool read_hyperslab(Hyperslab *slab, const StatedSelection *selection, const Shape *shape)
{
    bool is_regular = selection->is_all || selection->rank == shape->rank;
    slab->endless_axis = NO_AXIS;
    for (int axis = 0; is_regular && axis < shape->rank; axis++)
        if (selection->is_all)
            slab->comb[axis] = comb_of(0, 1, 1, shape->dim[axis]);
        else
            is_regular = read_axis(slab, axis, selection->axis[axis]);
    return is_regular;
}

static bool read_hyperslabs(Hyperslab *to, Hyperslab *from, const MappingEntry *entry,
                            const Shape *shape, const Shape *source_shape)
{
    StatedMapping own;
    const StatedMapping *stated = entry->stated ? entry->stated : &own;
    return (entry->stated ||
            (state_selection(&own.to, H5Pget_virtual_vspace(entry->creation, entry->index)) &&
             state_selection(&own.from, H5Pget_virtual_srcspace(entry->creation, entry->index)))) &&
           read_hyperslab(to, &stated->to, shape) &&
           read_hyperslab(from, &stated->from, source_shape);
}

static void cut(Comb *comb, int64_t length)
{
    *comb = comb_of(comb->start, comb->stride, comb->block, length);
}

/* Gives a length to the combs that have none, as mapping_select does. */
static bool give_ends(Hyperslab *to, Hyperslab *from, int block, const Shape *source_shape)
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

/* The number of its elements, or -1 if some lie beyond the shape. */
static int64_t count_within(const Hyperslab *slab, const Shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (comb_count_before(&slab->comb[axis], shape->dim[axis]) < slab->comb[axis].length)
            return -1;
        count *= slab->comb[axis].length;
    }
    return count;
}

/* For equally many elements, which correspond in C order. */
static bool pair_axes(MappedAxis *mapped, const Hyperslab *to, int rank, const Hyperslab *from)
{
    for (int axis = 0, next = 0; axis < rank; axis++) {
        mapped[axis] = (MappedAxis){to->comb[axis], comb_of(0, 1, 1, 1), NO_AXIS};
        if (to->comb[axis].length == 1)
            continue;
        while (from->comb[next].length == 1)
            next++;
        if (from->comb[next].length != to->comb[axis].length)
            return false;
        mapped[axis].from = from->comb[next];
        mapped[axis].from_axis = next++;
    }
    return true;
}

bool regular_mapping_read(RegularMapping *mapping, const MappingEntry *entry, const Shape *shape,
                          const Shape *source_shape)
{
    Hyperslab to = {0};
    Hyperslab from = {0};
    mapping->axis = NULL;
    if (!read_hyperslabs(&to, &from, entry, shape, source_shape) ||
        !give_ends(&to, &from, entry->block, source_shape))
        return false;
    mapping->grows = to.endless_axis != NO_AXIS;
    int64_t count = count_within(&to, shape);
    if (count < 0 || count != count_within(&from, source_shape))
        return false;
    if (count == 0)
        return true;
    mapping->rows = (Rows){to.comb[0].start, comb_index(&to.comb[0], to.comb[0].length - 1)};
    mapping->axis = note_allocation(malloc((size_t)shape->rank * sizeof(MappedAxis) +
                                           (size_t)source_shape->rank * sizeof(int64_t)));
    if (!mapping->axis)
        return false;
    mapping->start = (int64_t *)(void *)(mapping->axis + shape->rank);
    for (int axis = 0; axis < source_shape->rank; axis++)
        mapping->start[axis] = from.comb[axis].start;
    return pair_axes(mapping->axis, &to, shape->rank, &from);
}

/* Whether two mappings are alike but for `axis`, and for `from_axis`, which may correspond to it.
 */
static bool differ_only_along(const RegularMapping *a, const RegularMapping *b, int rank, int axis,
                              int from_axis)
{
    for (int other = 0; other < rank; other++) {
        const MappedAxis *own = &a->axis[other];
        if (other == axis)
            continue;
        /* The axes must keep their order. */
        if (memcmp(&own->to, &b->axis[other].to, sizeof own->to) != 0 ||
            memcmp(&own->from, &b->axis[other].from, sizeof own->from) != 0 ||
            own->from_axis != b->axis[other].from_axis ||
            (own->from_axis != NO_AXIS && (other < axis) != (own->from_axis < from_axis)))
            return false;
    }
    return true;
}

/* What the mapping takes of its source along `from_axis`, if it may correspond to `axis`. */
static bool find_from(const RegularMapping *mapping, int axis, int from_axis, Comb *from)
{
    const MappedAxis *mapped = &mapping->axis[axis];
    *from =
        mapped->from_axis == NO_AXIS ? comb_of(mapping->start[from_axis], 1, 1, 1) : mapped->from;
    return mapped->from_axis == NO_AXIS || mapped->from_axis == from_axis;
}

bool regular_mapping_extend(RegularMapping *mapping, const RegularMapping *next, int rank,
                            int source_rank)
{
    int axis = 0;
    while (axis < rank && mapping->axis[axis].to.start == next->axis[axis].to.start)
        axis++;
    int from_axis = NO_AXIS;
    int differing = 0;
    for (int other = 0; other < source_rank; other++)
        if (mapping->start[other] != next->start[other] && differing++ == 0)
            from_axis = other;
    if (axis == rank || differing != 1 || mapping->grows || next->grows ||
        !differ_only_along(mapping, next, rank, axis, from_axis))
        return false;
    MappedAxis joined = {mapping->axis[axis].to, .from_axis = from_axis};
    Comb from;
    if (!find_from(mapping, axis, from_axis, &joined.from) ||
        !find_from(next, axis, from_axis, &from) ||
        !comb_extend(&joined.to, &next->axis[axis].to) || !comb_extend(&joined.from, &from))
        return false;
    mapping->axis[axis] = joined;
    rows_widen(&mapping->rows, next->rows);
    return true;
}

static int compare_first_rows(const void *a, const void *b)
{
    int64_t first[] = {((const RegularMapping *)a)->rows.first,
                       ((const RegularMapping *)b)->rows.first};
    return (first[0] > first[1]) - (first[0] < first[1]);
}

static bool are_apart(const RegularMapping *a, const RegularMapping *b, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (combs_are_apart(&a->axis[axis].to, &b->axis[axis].to))
            return true;
    return false;
}

bool regular_mappings_are_apart(const RegularMapping *mapping, int count, int rank)
{
    RegularMapping *sorted = note_allocation(calloc((size_t)count + 1, sizeof *sorted));
    if (!sorted)
        return false;
    for (int i = 0; i < count; i++)
        sorted[i] = mapping[i];
    qsort(sorted, (size_t)count, sizeof *sorted, compare_first_rows);
    bool apart = true;
    for (int i = 0, compared = 0; apart && i < count; i++)
        for (int j = i + 1; apart && j < count && sorted[j].rows.first <= sorted[i].rows.last; j++)
            apart = compared++ < MOST_COMPARISONS && are_apart(&sorted[i], &sorted[j], rank);
    free(sorted);
    return apart;
}
