#include "pipeline/plan/tiling.h"

#include "core/sizes.h"

#include <string.h>

enum { TRANSPOSING_FACTOR = 8, TRANSPOSING_STREAM_FACTOR = 32 };
/* In elements: runs that are cheap to read, and those that need no larger tile to become so. */
enum { LONG_RUN = 8192, LONG_SHARED_RUN = 64 };
enum { TOLERATED_WASTE = 8, SMALL_DECODING_BYTES = 4096 };
enum { LARGEST_SQUARE = 1 << 20, TARGET_DEPTH = 32, DEEPENING_WINDOW = 1 << 24 };

static int64_t extent_of(const Shape *space, int axis)
{
    return space->dim[axis] == LENGTH_UNKNOWN ? INT64_MAX : space->dim[axis];
}

void constrain_to_chunks(TileConstraints *constraints, Shape chunks)
{
    for (int i = 0; i < constraints->grains; i++)
        if (shape_equal(&constraints->grain[i], &chunks))
            return;
    if (chunks.rank > 0 && constraints->grains < MAX_GRAINS)
        constraints->grain[constraints->grains++] = chunks;
}

void constrain_to_source(TileConstraints *constraints, const Source *source, const IndexMap *map)
{
    constraints->in_order |= source->sequential;
    int stored[MAX_RANK];
    int fast[MAX_RANK];
    int count = 0;
    bool is_transposed = false;
    for (int i = 0, axes = source_fast_axes(source, stored); i < axes; i++) {
        for (int axis = 0; axis < map->rank; axis++) {
            if (map->axis[axis] != stored[i])
                continue;
            is_transposed |= count > 0 && axis > fast[count - 1];
            fast[count++] = axis;
        }
    }
    if (is_transposed && count > constraints->fast_axes) {
        constraints->fast_axes = count;
        memcpy(constraints->fast_axis, fast, (size_t)count * sizeof *fast);
    }
    constrain_to_chunks(constraints, index_map_chunks(map, &source->storage.chunks));
}

int64_t target_for_source(const Source *source, int64_t target)
{
    if (source->storage.chunks.rank == 0)
        return target;
    int64_t taken = shape_elements(&source->storage.chunks) * source_element_size(source);
    /* Some of the bytes for decoding are there whatever the chunk's size. */
    int64_t waste =
        (source->decoding_bytes - SMALL_DECODING_BYTES) / max64(taken, 1) / TOLERATED_WASTE;
    return max64(target / max64(waste, 1), 1);
}

static bool exceeds(const Shape *tile, int64_t limit)
{
    int64_t elements = 1;
    for (int axis = 0; axis < tile->rank; axis++)
        if (__builtin_mul_overflow(elements, tile->dim[axis], &elements) || elements > limit)
            return true;
    return false;
}

/* Halves the axis that has grown most from `base`, in multiples of that; for a contiguous tile, the
 * first that has grown at all. */
static void shrink(Shape *tile, const Shape *base, bool in_order)
{
    int chosen = 0;
    for (int axis = 1; axis < tile->rank; axis++) {
        int64_t growth = divide_up(tile->dim[chosen], base->dim[chosen]);
        if (divide_up(tile->dim[axis], base->dim[axis]) > growth && (!in_order || growth == 1))
            chosen = axis;
    }
    tile->dim[chosen] =
        divide_up(divide_up(tile->dim[chosen], base->dim[chosen]), 2) * base->dim[chosen];
}

/* Enlarges the tile to whole chunks of `grain` too, or as near as the limit allows: each halving
 * doubles the times that a chunk is decoded. */
static void fit_grain(Shape *tile, const Shape *space, const Shape *grain,
                      const TileConstraints *constraints)
{
    Shape larger = *tile;
    bool spans = false;
    for (int axis = 0; axis < tile->rank; axis++) {
        int64_t extent = max64(extent_of(space, axis), 1);
        /* A contiguous tile spans every axis after its first long one. */
        larger.dim[axis] =
            spans ? extent : common_multiple(tile->dim[axis], grain->dim[axis], extent);
        spans |= constraints->in_order && larger.dim[axis] > 1;
    }
    while (exceeds(&larger, constraints->limit))
        shrink(&larger, tile, constraints->in_order);
    *tile = larger;
}

/* Multiplies the tile's extent along an axis, until it has up to `target` elements. Returns whether
 * it then spans that axis. */
static bool grow_along(Shape *tile, const Shape *space, int64_t target, int axis)
{
    int64_t factor = max64(target / shape_elements(tile), 1);
    tile->dim[axis] = clamp64(tile->dim[axis] * factor, 1, extent_of(space, axis));
    return tile->dim[axis] >= extent_of(space, axis);
}

static void grow_from_last(Shape *tile, const Shape *space, int64_t target)
{
    for (int axis = tile->rank - 1; axis >= 0 && grow_along(tile, space, target, axis); axis--) {
    }
}

int64_t tile_depth(const Shape *tile, const TileConstraints *constraints)
{
    int64_t depth = 1;
    for (int axis = 0; axis < tile->rank; axis++)
        depth *= constraints->deep >> axis & 1 ? tile->dim[axis] : 1;
    return depth;
}

/* Each tile's states are merged once, so some depth along the folded axes divides that work. It
 * stays within a window of the space, so that a disk is still read nearly in order. */
static void deepen(Shape *tile, const Shape *space, const TileConstraints *constraints,
                   int64_t target)
{
    int64_t depth = tile_depth(tile, constraints);
    int64_t stride[MAX_RANK];
    shape_strides(space, stride);
    for (int axis = tile->rank - 1; axis >= 0; axis--) {
        if (!(constraints->deep >> axis & 1))
            continue;
        int64_t before = max64(tile->dim[axis], 1);
        int64_t window =
            constraints->in_memory ? INT64_MAX : DEEPENING_WINDOW / max64(stride[axis], 1) / before;
        int64_t factor = clamp64(min64(TARGET_DEPTH / max64(depth, 1), window), 1,
                                 target / shape_elements(tile));
        tile->dim[axis] = clamp64(before * factor, 1, extent_of(space, axis));
        depth = depth / before * tile->dim[axis];
    }
}

Shape smallest_tile(const Shape *space, const TileConstraints *constraints)
{
    Shape tile = {.rank = space->rank};
    for (int axis = 0; axis < tile.rank; axis++)
        tile.dim[axis] = 1;
    for (int i = 0; i < constraints->grains; i++)
        fit_grain(&tile, space, &constraints->grain[i], constraints);
    return tile;
}

/* Grows the tile so that both the transposed array and the others get long runs. */
static void grow_both_ways(Shape *tile, const Shape *space, const TileConstraints *constraints,
                           int64_t target, int64_t shared)
{
    /* Beyond the axes that are fastest in both, each gets about the square root. A power of two
     * would make a column of the tile share a few sets of the cache. Once the transposed array's
     * runs are long, the rest goes to the output, which is then written in few places at a time. */
    int64_t root = INT64_C(1) << (63 - __builtin_clzll((uint64_t)max64(target / shared, 1))) / 2;
    int64_t wanted = min64((root + root / 64) * shared, max64(shared, LONG_RUN));
    for (int i = 0; i < constraints->fast_axes; i++) {
        int axis = constraints->fast_axis[i];
        int64_t factor = clamp64(wanted / tile->dim[axis], 1, target / shape_elements(tile));
        if (!grow_along(tile, space, factor * shape_elements(tile), axis))
            break;
        wanted /= tile->dim[axis];
    }
}

/* The elements along the last axes, as far as they are also the transposed array's fastest. */
static int64_t shared_run(const Shape *space, const TileConstraints *constraints)
{
    int64_t run = 1;
    for (int axis = space->rank - 1, i = 0; axis > 0 && i < constraints->fast_axes; axis--) {
        if (constraints->fast_axis[i] != axis && space->dim[axis] != 1)
            break;
        run *= max64(space->dim[axis], 1);
        i += constraints->fast_axis[i] == axis;
    }
    return run;
}

/* How many elements of a tile lie side by side in the transposed array. */
static int64_t transposed_run(const Shape *tile, const Shape *space,
                              const TileConstraints *constraints)
{
    int64_t run = 1;
    for (int i = 0; i < constraints->fast_axes; i++) {
        int axis = constraints->fast_axis[i];
        run *= tile->dim[axis] * (constraints->spanned.rank ? constraints->spanned.dim[axis] : 1);
        if (tile->dim[axis] < extent_of(space, axis))
            break;
    }
    return run;
}

static Shape grown_tile(const Shape *space, const TileConstraints *constraints, bool two_way)
{
    Shape tile = smallest_tile(space, constraints);
    int64_t shared = shared_run(space, constraints);
    /* A transposed array is cut into short runs, which only size can lengthen. */
    int64_t factor = constraints->in_order ? TRANSPOSING_STREAM_FACTOR : TRANSPOSING_FACTOR;
    factor = two_way && (constraints->in_order || shared < LONG_SHARED_RUN) ? factor : 1;
    int64_t target =
        min64(min64(constraints->target, constraints->limit) * factor, constraints->limit);
    if (!constraints->in_order) {
        target = min64(target, max64(constraints->target, LARGEST_SQUARE));
        deepen(&tile, space, constraints, target);
    }
    if (two_way && !constraints->in_order)
        grow_both_ways(&tile, space, constraints, target, min64(shared, target));
    grow_from_last(&tile, space, target);
    return tile;
}

Shape choose_tile(const Shape *space, const TileConstraints *constraints)
{
    Shape tile = grown_tile(space, constraints, false);
    bool will_do =
        constraints->fast_axes == 0 || transposed_run(&tile, space, constraints) >= LONG_RUN;
    return will_do ? tile : grown_tile(space, constraints, true);
}

double parts_per_chunk(int64_t extent, int64_t edge, int64_t chunk)
{
    if (chunk <= 1 || edge >= extent)
        return 1;
    int64_t cuts =
        divide_up(extent, edge) - divide_up(extent, common_multiple(edge, chunk, extent));
    return 1 + (double)cuts / (double)divide_up(extent, chunk);
}

double tiles_per_chunk(const Shape *space, const Shape *tile, const Shape *grain)
{
    double tiles = 1;
    for (int axis = 0; axis < grain->rank; axis++)
        tiles *= parts_per_chunk(extent_of(space, axis), tile->dim[axis], grain->dim[axis]);
    return tiles;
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
