#include "formats/hdf5/virtual/regular_mapping.h"

#include "core/index_map.h"
#include "core/sizes.h"
#include "formats/hdf5/virtual/hyperslab.h"

#include <stdlib.h>

enum { MOST_COMPARISONS = 1 << 22 };

/* The number of its elements, or -1 if some lie beyond the shape. */
static int64_t count_within(const Hyperslab *slab, const Shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const Comb *comb = &slab->comb[axis];
        if (comb_count_before(comb, min64(shape->dim[axis], LARGEST_INDEX)) < comb->length ||
            __builtin_mul_overflow(count, comb->length, &count))
            return -1;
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
                          const Shape *source_shape, const Shape *source_limit)
{
    Hyperslab to = {0};
    Hyperslab from = {0};
    mapping->axis = NULL;
    if (!hyperslab_read(&to, entry, SIDE_TO, shape) ||
        !hyperslab_read(&from, entry, SIDE_FROM, source_shape) ||
        !hyperslabs_give_ends(&to, &from, entry->block, source_shape))
        return false;
    mapping->grows = to.endless_axis != NO_AXIS;
    int64_t count = count_within(&to, shape);
    if (count < 0 || count != count_within(&from, source_limit))
        return false;
    mapping->overhangs = count > 0 && count_within(&from, source_shape) < 0;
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
