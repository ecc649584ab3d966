#include "pipeline/shard/cut.h"

#include "core/sizes.h"

#include <math.h>
#include <stdio.h>

/* Each further run of a file costs about a page. */
#define RUN_BYTES 4096.0
/* A later axis is cut only if that brings the cost below this part of an earlier one's. */
#define CLEARLY_LESS 0.85

/* A cut moves by at most one part in so many of a piece to fall between files. */
enum { FILE_REACH = 8 };

/* Marks an axis off into pieces. */
typedef struct {
    int64_t extent, grain;
    int pieces;
    const Source *leader; /* if set, its seams count instead of the grain */
    int leader_axis;      /* stored */
    int marked;
    int64_t edge;
} Ruler;

/* The array's axis that is the job's, element for element; or NO_AXIS. */
static int axis_along(const CutProblem *problem, const SpaceArray *array, int axis)
{
    int own = index_map_inverse(&array->along).axis[axis];
    return own != NO_AXIS && source_shape(array->source).dim[own] == problem->space.dim[axis]
               ? own
               : NO_AXIS;
}

static int64_t chunk_along(const Source *source, int own)
{
    const Shape *chunks = &source->storage.chunks;
    return own == NO_AXIS || chunks->rank == 0
               ? 1
               : max64(chunks->dim[source_stored_axis(source, own)], 1);
}

static double bytes_of(const Source *source)
{
    return (double)shape_elements(&source->shape) * dtype_size(source->dtype);
}

/* The result's chunks bind, so that a merge can copy them; then those of the largest array. The
 * others' are kept whole if that leaves enough pieces. */
static Ruler ruler_for(const CutProblem *problem, int axis, int pieces, bool in_blocks)
{
    Ruler ruler = {problem->space.dim[axis], 1, pieces, .leader = NULL};
    int own = problem->result_chunks.rank ? index_map_inverse(&problem->result_along).axis[axis]
                                          : NO_AXIS;
    int64_t bound = in_blocks && own != NO_AXIS ? problem->result_chunks.dim[own] : 1;
    int64_t leader_chunk = 1;
    for (int i = 0; i < problem->arrays; i++) {
        const Source *source = problem->array[i].source;
        own = axis_along(problem, &problem->array[i], axis);
        if (own == NO_AXIS || (ruler.leader && bytes_of(source) <= bytes_of(ruler.leader)))
            continue;
        ruler.leader = source;
        ruler.leader_axis = source_stored_axis(source, own);
        leader_chunk = chunk_along(source, own);
    }
    ruler.grain = bound > 1 ? bound : leader_chunk;
    for (int i = 0; i < problem->arrays; i++) {
        const Source *source = problem->array[i].source;
        own = axis_along(problem, &problem->array[i], axis);
        int64_t common = common_multiple(ruler.grain, chunk_along(source, own), INT64_MAX);
        ruler.grain = ruler.extent / common >= pieces ? common : ruler.grain;
    }
    if (bound > 1 || ruler.grain != leader_chunk)
        ruler.leader = NULL;
    return ruler;
}

/* The length of the next piece that is not empty, which ends at ruler->edge; 0 after the last. */
static int64_t next_piece(Ruler *ruler)
{
    int64_t start = ruler->edge;
    int64_t even = ruler->extent / ruler->pieces;
    while (ruler->edge == start && ruler->marked < ruler->pieces) {
        int64_t number = ++ruler->marked;
        int64_t ideal = even * number + ruler->extent % ruler->pieces * number / ruler->pieces;
        int64_t edge = number == ruler->pieces ? ruler->extent
                       : ruler->leader ? source_seam(ruler->leader, ruler->leader_axis, ideal,
                                                     even / FILE_REACH)
                                       : round_to_nearest(ideal, ruler->grain);
        ruler->edge = clamp64(edge, start, ruler->extent);
    }
    return ruler->edge - start;
}

static int64_t longest_piece(Ruler ruler)
{
    int64_t longest = 0;
    for (int64_t length; (length = next_piece(&ruler)) > 0;)
        longest = max64(longest, length);
    return longest;
}

bool cut_is_possible(const CutProblem *problem, int axis)
{
    return longest_piece(ruler_for(problem, axis, 2, false)) < problem->space.dim[axis];
}

/* The largest piece of an extent that lies along the job's axis. */
static int64_t longest_of(int64_t extent, const CutProblem *problem, int axis,
                          const int64_t *longest)
{
    int64_t whole = problem->space.dim[axis];
    return extent == whole ? longest[axis]
                           : (int64_t)ceil((double)longest[axis] / (double)whole * (double)extent);
}

static double reading_cost(const CutProblem *problem, const SpaceArray *array,
                           const int64_t *longest)
{
    const Source *source = array->source;
    double elements = 1;
    double runs = 1;
    for (int stored = 0; stored < source->shape.rank; stored++) {
        int own = source_stored_axis(source, stored);
        int axis = array->along.axis[own];
        int64_t extent = source->shape.dim[stored];
        int64_t share = axis == NO_AXIS ? extent : longest_of(extent, problem, axis, longest);
        share = min64(round_up(share, chunk_along(source, own)), extent);
        runs = share < extent && source->storage.chunks.rank == 0 ? elements : runs;
        elements *= (double)share;
    }
    return elements * dtype_size(source->dtype) + (runs > 1 ? runs - 1 : 0) * RUN_BYTES;
}

static uint32_t cut_axes(const CutProblem *problem, const int *pieces)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < problem->space.rank; axis++)
        axes |= (uint32_t)(pieces[axis] > 1) << axis;
    return axes;
}

static double work_cost(const CutProblem *problem, const CutWork *work, const int64_t *longest)
{
    double bytes = work->bytes;
    for (int axis = 0; axis < problem->space.rank; axis++)
        if (work->axes >> axis & 1 && longest[axis] < problem->space.dim[axis])
            bytes = bytes / (double)problem->space.dim[axis] * (double)longest[axis];
    return bytes;
}

/* Infinite if the cut is forbidden. */
static double cost_of(const CutProblem *problem, const int *pieces)
{
    CutEffect effect = problem->effect(problem->context, cut_axes(problem, pieces));
    if (effect.kind == CUT_FORBIDDEN)
        return HUGE_VAL;
    bool in_blocks = effect.kind == CUT_INTO_BLOCKS;
    int64_t longest[MAX_RANK];
    /* Even empty states need a merge. */
    double cost = in_blocks ? 0 : 1 + effect.states_bytes;
    for (int axis = 0; axis < problem->space.rank; axis++) {
        longest[axis] = longest_piece(ruler_for(problem, axis, pieces[axis], in_blocks));
        cost *= pieces[axis];
    }
    const Result *result = problem->result;
    double block = in_blocks ? dtype_size(result->dtype) : 0;
    for (int own = 0; own < result->shape.rank; own++) {
        int axis = problem->result_along.axis[own];
        block *= (double)(axis == NO_AXIS ? result->shape.dim[own] : longest[axis]);
    }
    for (int i = 0; i < problem->arrays; i++)
        cost += reading_cost(problem, &problem->array[i], longest);
    for (int i = 0; i < problem->works; i++)
        cost += work_cost(problem, &problem->work[i], longest);
    return cost + block;
}

/* Multiplies the pieces of one axis, if any may be cut; those that are cut already come first. */
static void place_factor(const CutProblem *problem, int *pieces, int factor)
{
    int best = NO_AXIS;
    double least = 0;
    for (int turn = 0; turn < 2 * problem->space.rank; turn++) {
        int axis = turn % problem->space.rank;
        if ((pieces[axis] > 1) != (turn < problem->space.rank) || problem->space.dim[axis] <= 1)
            continue;
        pieces[axis] *= factor;
        double cost = cost_of(problem, pieces);
        pieces[axis] /= factor;
        if (isfinite(cost) && (best == NO_AXIS || cost < least * CLEARLY_LESS)) {
            best = axis;
            least = cost;
        }
    }
    if (best != NO_AXIS)
        pieces[best] *= factor;
}

static int largest_prime_factor(int number)
{
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        while (number % divisor == 0 && number > divisor)
            number /= divisor;
    return number;
}

/* Takes the shard's piece of one axis, and returns how many pieces that has. */
static int take_piece(Ruler ruler, int axis, int index, Cut *cut)
{
    Ruler counter = ruler;
    int count = 0;
    for (; next_piece(&counter) > 0; count++)
        digest_add_integer(&cut->grid, counter.edge);
    digest_add_integer(&cut->grid, -1);
    count = (int)max64(count, 1);
    for (int piece = 0; piece <= index % count; piece++)
        cut->box.size.dim[axis] = next_piece(&ruler);
    cut->box.start[axis] = ruler.edge - cut->box.size.dim[axis];
    cut->later |= (uint32_t)(index % count > 0) << axis;
    return count;
}

void cut_choose(const CutProblem *problem, Shard shard, Cut *cut)
{
    int pieces[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        pieces[axis] = 1;
    for (int rest = shard.count; rest > 1; rest /= largest_prime_factor(rest))
        place_factor(problem, pieces, largest_prime_factor(rest));
    *cut = (Cut){cut_axes(problem, pieces), .box.size.rank = problem->space.rank};
    cut->in_blocks = problem->effect(problem->context, cut->axes).kind == CUT_INTO_BLOCKS;
    digest_add_integer(&cut->grid, shard.count);
    digest_add_integer(&cut->grid, cut->in_blocks);
    int used = 1;
    for (int axis = problem->space.rank - 1; axis >= 0; axis--)
        used *= take_piece(ruler_for(problem, axis, pieces[axis], cut->in_blocks), axis,
                           shard.index / used, cut);
    cut->is_empty = shard.index >= used;
    int length = snprintf(cut->notes, sizeof cut->notes, "%d of %d, %s", shard.index, shard.count,
                          cut->is_empty    ? "empty"
                          : cut->in_blocks ? "a block"
                                           : "partial results");
    if (used < shard.count)
        snprintf(cut->notes + length, sizeof cut->notes - (size_t)length,
                 "; the shapes and chunks leave work for only %d", used);
}
