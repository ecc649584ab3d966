#include "pipeline/graph/span_fit.h"

#include "core/sizes.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/run/account.h"

enum { WIDEST_ELEMENT = 16 };
/* The smallest tile may take no more than so many times a --chunk that is given. */
enum { TILE_CHUNKS = 16 };
/* Lines that a tile holds only to stay contiguous count so many times: a stage of their own could
 * share them among threads. */
enum { BYSTANDER_COST = 8 };
/* A tile of longer spans would hold so few that a Fortran array came in tiny runs. */
enum { LONGEST_FORTRAN_SPAN = 16384 };

static const Spanning *spanning_of(const Node *node)
{
    return &((const Fused *)node->parameters)->spanning;
}

static bool has_fortran_operand(const Graph *graph)
{
    for (int i = 0; i < graph->operands; i++)
        if (graph->operand[i]->reversed && graph->operand[i]->shape.rank > 1)
            return true;
    return false;
}

/* Of a tile that spans these axes. Infinite if no tile would do. */
static double tile_bytes(const Graph *graph, const Node *node, uint32_t spanned)
{
    const Spanning *spanning = spanning_of(node);
    const Shape *argument = &node->input[0]->shape;
    double beside = (double)shape_depth(argument, spanned & ~spanning_axes(spanning));
    double taken = beside;
    double given = beside;
    for (int i = 0; i < spanning->axes; i++) {
        taken *= (double)max64(spanning->taken[i], argument->dim[spanning->axis[i]]);
        given *= (double)spanning->given[i];
    }
    if (shape_elements(argument) == 0 || taken > (double)MAX_LAUNCH_ELEMENTS ||
        given > (double)MAX_LAUNCH_ELEMENTS ||
        (taken > LONGEST_FORTRAN_SPAN && has_fortran_operand(graph)))
        return HUGE_VAL;
    return (taken + given) * WIDEST_ELEMENT * (beside > 1 ? BYSTANDER_COST : 1);
}

bool spans_fit(const Graph *graph, const Node *const *node, int count)
{
    const Settings *settings = graph->rules.settings;
    if (count > MAX_SPANNINGS || graph->rules.must_fuse)
        return count <= MAX_SPANNINGS;
    int64_t memory = memory_on_any_engine(settings);
    double room = (double)memory / SPANNING_TILE_SHARE;
    if (settings->chunk_bytes)
        room = fmin(room, (double)settings->chunk_bytes * TILE_CHUNKS);
    int64_t working = 0;
    for (int i = 0; i < count; i++) {
        /* Any nodes of one rank may come to share a pass. */
        int rank = node[i]->shape.rank;
        uint32_t axes = 0;
        for (int k = 0; k < count; k++)
            axes |= node[k]->shape.rank == rank ? spanning_axes(spanning_of(node[k])) : 0;
        if ((room -= tile_bytes(graph, node[i], axes_from_first(axes, rank))) < 0)
            return false;
        working += spanning_of(node[i])->ops->working_bytes(spanning_of(node[i]));
    }
    return working <= memory / SPANNING_WORK_SHARE;
}
