#include "pipeline/plan/slab_shape.h"

#include "core/sizes.h"

#include <math.h>

/* Whole chunks make too large a tile once it is this many times its target, and its parts. */
enum { OVERSIZED = 8, FEWEST_PARTS = 4 };
/* Below this depth, merging a tile's states costs more than copying it from a slab. */
enum { SHALLOW = 8 };
/* Threads wait for each other after each slab's pieces, so those are many. */
enum { TARGET_PIECES = 32 };
/* Fresh memory is slow, so large chunks make half as many pieces, and a slab is used several times.
 */
enum { TILES_PER_LARGE_CHUNK = 4, FEWEST_SLABS = 4 };

static int64_t largest_chunk(const SlabProblem *problem)
{
    int64_t largest = 1;
    for (int i = 0; i < problem->constraints.grains; i++) {
        int64_t elements = 1;
        for (int axis = 0; axis < problem->space.rank; axis++)
            elements *= min64(problem->constraints.grain[i].dim[axis], problem->space.dim[axis]);
        largest = max64(largest, elements);
    }
    return largest;
}

static double decodings(const SlabProblem *problem, const Shape *slab)
{
    double sum = 0;
    for (int i = 0; i < problem->constraints.grains; i++)
        sum += tiles_per_chunk(&problem->space, slab, &problem->constraints.grain[i]);
    return sum;
}

/* The axis whose halving costs the fewest decodings; for a contiguous slab, the first. */
static int halve(const SlabProblem *problem, Shape *slab)
{
    int chosen = 0;
    Shape best = *slab;
    double least = HUGE_VAL;
    for (int axis = 0; axis < slab->rank; axis++) {
        int64_t unit = problem->unit.dim[axis];
        if (slab->dim[axis] <= unit)
            continue;
        Shape half = *slab;
        half.dim[axis] = divide_up(divide_up(slab->dim[axis], unit), 2) * unit;
        double cost = problem->constraints.in_order ? axis : decodings(problem, &half);
        if (cost < least) {
            chosen = axis;
            best = half;
            least = cost;
        }
    }
    *slab = best;
    return chosen;
}

static Shape cut_to_limit(const SlabProblem *problem, const Shape *whole)
{
    Shape slab = *whole;
    int axis = 0;
    while (shape_elements(&slab) > problem->limit)
        axis = halve(problem, &slab);
    /* Three parts may fit where two did not. */
    int64_t unit = problem->unit.dim[axis];
    int64_t most_units = problem->limit / (shape_elements(&slab) / slab.dim[axis]) / unit;
    int64_t units = divide_up(whole->dim[axis], unit);
    Shape even = slab;
    even.dim[axis] = divide_up(units, divide_up(units, max64(most_units, 1))) * unit;
    return decodings(problem, &even) < decodings(problem, &slab) ? even : slab;
}

static Shape enlarge(const SlabProblem *problem, const Shape *whole)
{
    int64_t chunk = max64(largest_chunk(problem), problem->constraints.target);
    int64_t room = min64(problem->limit, shape_elements(&problem->space) / FEWEST_SLABS);
    /* Powers of two share out evenly among the usual numbers of threads. */
    int64_t pieces =
        TARGET_PIECES / (chunk / TILES_PER_LARGE_CHUNK >= problem->constraints.target ? 2 : 1);
    while (pieces > 1 && chunk > room / pieces)
        pieces /= 2;
    TileConstraints constraints = {pieces * chunk, problem->limit, problem->constraints.in_order,
                                   .deep = problem->constraints.deep, .in_memory = true};
    constrain_to_chunks(&constraints, *whole);
    return choose_tile(&problem->space, &constraints);
}

bool choose_slab(const SlabProblem *problem, Shape *slab)
{
    const TileConstraints *constraints = &problem->constraints;
    if (constraints->grains == 0 || problem->limit < shape_elements(&problem->unit) ||
        problem->limit <= shape_elements(&problem->tile))
        return false;
    TileConstraints least = *constraints;
    least.limit = shape_elements(&problem->space);
    Shape whole = smallest_tile(&problem->space, &least);
    int64_t elements = shape_elements(&whole);
    *slab = elements > problem->limit ? cut_to_limit(problem, &whole) : enlarge(problem, &whole);

    /* Encoding is the slow part where there is any, and otherwise decoding. */
    int64_t part = shape_elements(&problem->unit);
    part = part > 1 ? part : largest_chunk(problem);
    bool oversized = elements / OVERSIZED > constraints->target && elements / FEWEST_PARTS >= part;
    int64_t depth = tile_depth(&problem->tile, constraints);
    bool shallow = depth < SHALLOW && tile_depth(slab, constraints) >= FEWEST_PARTS * depth;
    double gain = decodings(problem, &problem->tile) - decodings(problem, slab);
    return gain > 0 || (gain == 0 && (oversized || shallow));
}
