#include "formats/hdf5/virtual/projection.h"

#include "core/index_map.h"
#include "formats/metadata/shortfall.h"

/* The number of its elements, or 0 if that or any index is too large to compute with. */
static int64_t count_of(const Hyperslab *slab, int rank)
{
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        const Comb *comb = &slab->comb[axis];
        if (comb->length / comb->block > LARGEST_INDEX / comb->stride ||
            __builtin_mul_overflow(count, comb->length, &count))
            return 0;
    }
    return count;
}

static bool read_side(Projection *self, const MappingEntry *entry, MappingSide side,
                      const Shape *shape)
{
    Hyperslab *slab = side == SIDE_TO ? &self->to : &self->from;
    if (hyperslab_read(slab, entry, side, shape))
        return true;
    self->is_rough = true;
    return hyperslab_enclose(slab, entry, side, shape);
}

/* A mapping of a whole source states no shape, so it expects as many rows as it has room for. */
static void lengthen(Hyperslab *from, const Shape *source_shape, int64_t count)
{
    int64_t row = source_shape->rank > 0 ? shape_row_elements(source_shape) : 0;
    if (row > 0 && count % row == 0 && count / row > from->comb[0].length)
        from->comb[0].length = count / row;
}

bool projection_read(Projection *projection, const MappingEntry *entry, const Shape *shape,
                     const Shape *source_shape)
{
    Hyperslab *to = &projection->to;
    Hyperslab *from = &projection->from;
    projection->rank = shape->rank;
    projection->is_rough = false;
    if (!read_side(projection, entry, SIDE_TO, shape) ||
        !read_side(projection, entry, SIDE_FROM, source_shape))
        return false;
    /* The sides change places, so that the virtual dataset gives the length. */
    Hyperslab *follower = from->endless_axis == NO_AXIS ? to : from;
    if (!hyperslabs_give_ends(follower, follower == to ? from : to, entry->block, shape))
        return false;
    int64_t count = count_of(to, shape->rank);
    if (from->is_all && !projection->is_rough)
        lengthen(from, source_shape, count);
    int64_t supplied = count_of(from, source_shape->rank);
    projection->is_rough |= count != supplied;
    projection->expected.rank = source_shape->rank;
    for (int axis = 0; supplied > 0 && axis < source_shape->rank; axis++)
        projection->expected.dim[axis] =
            comb_index(&from->comb[axis], from->comb[axis].length - 1) + 1;
    return count > 0 && supplied > 0;
}

/* For sides of one shape, but for axes of one element. False for others. */
static bool project_axes(const Projection *self, const Stretch *from, Stretch *to)
{
    for (int axis = 0, next = 0; axis < self->rank; axis++) {
        const Comb *comb = &self->to.comb[axis];
        if (comb->length == 1)
            continue;
        while (self->from.comb[next].length == 1)
            next++;
        if (self->from.comb[next].length != comb->length)
            return false;
        to[axis].count = 0;
        for (CombWalk walk = comb_walk(&self->from.comb[next], comb, from[next]);
             comb_walk_next(&walk);)
            to[axis] = stretch_cover(to[axis], walk.from);
        next++;
    }
    return true;
}

/* Covers the elements from `first` to `last` in C order. */
static void project_run(const Projection *self, int64_t first, int64_t last, Stretch *to)
{
    for (int axis = self->rank - 1; axis >= 0; axis--) {
        const Comb *comb = &self->to.comb[axis];
        int64_t length = comb->length;
        to[axis] = first / length == last / length
                       ? comb_cover(comb, first % length, last % length + 1)
                       : comb_cover(comb, 0, length);
        first /= length;
        last /= length;
    }
}

bool projection_apply(const Projection *projection, const Stretch *from, Stretch *to)
{
    int64_t first = 0;
    int64_t last = 0;
    for (int axis = 0; axis < projection->expected.rank; axis++) {
        const Comb *comb = &projection->from.comb[axis];
        Stretch own = from[axis];
        int64_t begin = comb_count_before(comb, own.first);
        int64_t end = comb_count_before(comb, own.first + (own.count - 1) * own.step + 1);
        if (own.count == 0 || begin == end)
            return false;
        first = first * comb->length + begin;
        last = last * comb->length + end - 1;
    }
    project_run(projection, 0, count_of(&projection->to, projection->rank) - 1, to);
    if (!projection->is_rough && !project_axes(projection, from, to))
        project_run(projection, first, last, to);
    bool shows = true;
    for (int axis = 0; axis < projection->rank; axis++)
        shows &= to[axis].count > 0;
    return shows;
}
