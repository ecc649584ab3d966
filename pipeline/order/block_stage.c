/* Quantiles of lines that blocks hold whole. */
#include "core/sizes.h"
#include "kernels/order/quantile_routine.h"
#include "pipeline/blocks/stage.h"
#include "pipeline/graph/indexes.h"
#include "pipeline/order/order.h"

#include <inttypes.h>
#include <stdio.h>

/* An element of the widest type is read, loaded and given a key. Types are not known in time. */
enum { ELEMENT_BYTES = 3 * sizeof(u64) };
/* A block of one line may take so many times the usual room: further passes would cost more than
 * the threads that this leaves idle. */
enum { LINE_ROOMS = 4 };

/* On one core, for each element and each of its bytes. */
#define SEARCH_SECONDS 0.15e-9
#define RESULT_SECONDS 4e-9

_Static_assert((int)QUANTILE_RESULTS == BLOCK_OUTPUT && (int)QUANTILE_BLOCK == BLOCK_INPUT &&
                   (int)QUANTILE_WORKSPACE == BLOCK_WORKSPACE,
               "the routine must take the arrays of a block");

bool quantile_fits_blocks(const Graph *graph, const Node *input, const QuantileQuery *query)
{
    int64_t length = shape_depth(&input->shape, query->folded);
    int64_t most = min64(block_room(graph) * LINE_ROOMS / ELEMENT_BYTES, MAX_LAUNCH_ELEMENTS);
    return max64(length, query->groups * query->fractions) <= most || query->folded == 0 ||
           shape_elements(&input->shape) == 0;
}

/* A counting sort of the places in a line by their labels. */
static void list_members(const QuantileQuery *query, int64_t length, int32_t *start,
                         int32_t *member)
{
    for (int64_t i = 0; i < length; i++)
        if (query->label[i] >= 0)
            start[query->label[i]]++;
    for (int64_t group = 1; group <= query->groups; group++)
        start[group] += start[group - 1];
    for (int64_t i = length - 1; i >= 0; i--)
        if (query->label[i] >= 0)
            member[--start[query->label[i]]] = (int32_t)i;
}

static bool make_table(Graph *graph, const Node *node, QuantileRoutine *routine)
{
    const QuantileQuery *query = node->parameters;
    int64_t integers = query->groups + 1 + (query->label ? routine->length : 0);
    int64_t words = query->fractions + divide_up(integers, 2);
    double *table = (void *)graph_allocate_indexes(graph, node->input[0], words);
    if (!table)
        return false;
    memcpy(table, query->fraction, (size_t)query->fractions * sizeof *table);
    int32_t *start = (int32_t *)(table + query->fractions);
    int32_t *member = start + query->groups + 1;
    if (query->label)
        list_members(query, routine->length, start, member);
    else
        start[1] = (int32_t)routine->length;
    routine->base.table = table;
    routine->base.table_bytes = words * (int64_t)sizeof *table;
    routine->start = start;
    routine->member = query->label ? member : NULL;
    for (int64_t group = 0; group < query->groups; group++)
        routine->longest_group = max64(routine->longest_group, start[group + 1] - start[group]);
    routine->has_parts = quantile_suits_parts(routine);
    return true;
}

/* Brings the folded axes together in the place of the first, and pairs the rest with the result's.
 */
static void arrange_axes(const Node *node, QuantileRoutine *routine, BlockInput *input)
{
    const QuantileQuery *query = node->parameters;
    int rank = node->input[0]->shape.rank;
    int result = query->has_fractions_axis;
    bool has_folded = false;
    for (int axis = 0; axis < rank; axis++) {
        if (query->folded >> axis & 1) {
            result += query->keepdims || (query->label && !has_folded);
            has_folded = true;
        } else {
            *(has_folded ? &routine->inner_axes : &routine->outer_axes) |= 1U << axis;
            input->reach[axis] = reach_along(result++);
        }
    }
    const uint32_t runs[] = {routine->outer_axes, query->folded, routine->inner_axes};
    for (int run = 0, placed = 0; run < COUNT_OF(runs); run++)
        for (int axis = 0; axis < rank; axis++)
            if (runs[run] >> axis & 1)
                input->order[placed++] = axis;
}

static bool choose_kernel(Graph *graph, const Node *node, const SideType *type, DType wanted,
                          BlockKernel *kernel)
{
    const QuantileQuery *query = node->parameters;
    const Shape *shape = &node->input[0]->shape;
    QuantileTypes types;
    QuantileRoutine *routine = graph_allocate(graph, sizeof *routine);
    if (!routine || !quantile_types(node, type, wanted, &types, graph->error))
        return false;
    bool has_singles = types.input == DTYPE_FLOAT32 || types.output == DTYPE_FLOAT32;
    uint64_t variant =
        (uint64_t)types.input << 2 | (query->label ? 2U : 0) | types.quantiles.skips_nan;
    *routine = (QuantileRoutine){
        {&QUANTILE_ROUTINE, {true, .float32_subnormals = has_singles}, .variant = variant},
        types.quantiles,
        .length = shape_depth(shape, query->folded),
        .groups = query->groups};
    snprintf(routine->base.notes, sizeof routine->base.notes,
             "quantiles of %" PRId64 " elements each", routine->length);
    arrange_axes(node, routine, kernel->input);
    kernel->routine = &routine->base;
    kernel->input->dtype = types.input;
    kernel->output = types.output;
    kernel->host_seconds = RESULT_SECONDS + SEARCH_SECONDS * dtype_size(types.input) *
                                                (double)routine->length /
                                                (double)max64(query->groups, 1);
    kernel->workspace = quantile_workspace;
    return make_table(graph, node, routine);
}

Stage *quantile_block_stage(Planner *planner, Node *node, const Storing *storing)
{
    return block_stage_open(planner, node, storing, choose_kernel);
}
