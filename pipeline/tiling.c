#include "pipeline/tiling.h"

#include "core/sizes.h"

#include <assert.h>

static int64_t extent_of(const Shape *space, int axis)
{
    return space->dim[axis] == LENGTH_UNKNOWN ? INT64_MAX : space->dim[axis];
}

void tile_wishes_add(TileWishes *wishes, Shape chunks)
{
    assert(wishes->grains < MAX_GRAINS);
    if (chunks.rank > 0)
        wishes->grain[wishes->grains++] = chunks;
}

/* The least common multiple, or `cap` if that is smaller. */
static int64_t common_multiple(int64_t a, int64_t b, int64_t cap)
{
    int64_t divisor = a;
    for (int64_t rest = b; rest > 0;) {
        int64_t remainder = divisor % rest;
        divisor = rest;
        rest = remainder;
    }
    int64_t multiple;
    return __builtin_mul_overflow(a / divisor, b, &multiple) ? cap : min64(multiple, cap);
}

/* Enlarges the tile to whole chunks of `grain` too, if it then stays within the limit. */
static void fit_grain(Shape *tile, const Shape *space, const Shape *grain, const TileWishes *wishes)
{
    Shape larger = *tile;
    int64_t elements = 1;
    for (int axis = 0; axis < tile->rank; axis++) {
        int64_t extent = max64(extent_of(space, axis), 1);
        /* A contiguous tile spans every axis after its first long one. */
        larger.dim[axis] = wishes->in_order && elements > 1
                               ? extent
                               : common_multiple(tile->dim[axis], grain->dim[axis], extent);
        if (__builtin_mul_overflow(elements, larger.dim[axis], &elements) ||
            elements > wishes->limit)
            return;
    }
    *tile = larger;
}

/* Multiplies the tile's extents from one end, until it has up to `target` elements. */
static void grow(Shape *tile, const Shape *space, int64_t target, bool from_last)
{
    for (int step = 0; step < tile->rank; step++) {
        int axis = from_last ? tile->rank - 1 - step : step;
        int64_t factor = max64(target / shape_elements(tile), 1);
        tile->dim[axis] = clamp64(tile->dim[axis] * factor, 1, extent_of(space, axis));
        if (tile->dim[axis] < extent_of(space, axis))
            return;
    }
}

Shape choose_tile(const Shape *space, const TileWishes *wishes)
{
    Shape tile = {.rank = space->rank};
    for (int axis = 0; axis < tile.rank; axis++)
        tile.dim[axis] = 1;
    for (int i = 0; i < wishes->grains; i++)
        fit_grain(&tile, space, &wishes->grain[i], wishes);
    int64_t target = min64(wishes->target, wishes->limit);
    if (wishes->two_way && !wishes->in_order) {
        /* Give the first axes about the square root, so that both orders get long runs. */
        int64_t root = INT64_C(1) << (63 - __builtin_clzll((uint64_t)target)) / 2;
        grow(&tile, space, root, false);
    }
    grow(&tile, space, target, true);
    return tile;
}

TileWalk tile_walk(const Box *region, const Shape *tile)
{
    return (TileWalk){.region = *region, .tile = *tile, .done = shape_elements(&region->size) == 0};
}

bool tile_walk_next(TileWalk *walk, Box *box)
{
    if (walk->done)
        return false;
    const Shape *space = &walk->region.size;
    box->size.rank = space->rank;
    for (int axis = 0; axis < space->rank; axis++) {
        box->start[axis] = walk->region.start[axis] + walk->position[axis];
        box->size.dim[axis] =
            min64(walk->tile.dim[axis], extent_of(space, axis) - walk->position[axis]);
    }
    int axis = space->rank - 1;
    for (; axis >= 0; axis--) {
        walk->position[axis] += walk->tile.dim[axis];
        if (walk->position[axis] < extent_of(space, axis))
            break;
        walk->position[axis] = 0;
    }
    walk->done = axis < 0;
    return true;
}

int64_t tile_count(const Shape *space, const Shape *tile)
{
    Shape counts = *space;
    for (int axis = 0; axis < space->rank; axis++)
        if (space->dim[axis] != LENGTH_UNKNOWN)
            counts.dim[axis] = divide_up(space->dim[axis], tile->dim[axis]);
    return shape_elements(&counts);
}
