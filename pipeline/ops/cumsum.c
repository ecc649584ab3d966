/* cumsum and nancumsum. Each block hands the sums of its lines on to the next along the axis. */
#include "kernels/scan/scan.h"
#include "pipeline/blocks/stage.h"
#include "pipeline/ops/ops.h"

#define HOST_SECONDS 1e-9

_Static_assert((int)SCAN_OUTPUT == BLOCK_OUTPUT && (int)SCAN_WORKSPACE == BLOCK_WORKSPACE &&
                   (int)SCAN_INPUT == BLOCK_INPUT,
               "a block's arrays are the routine's");

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    node->meaning.keeps = KEEPS_UNITS;
    node_axes(node->input[0], axes);
    return true;
}

static bool choose(Graph *graph, const Node *node, const SideType *type, DType wanted,
                   BlockKernel *kernel)
{
    int axis = *(const int *)node->parameters;
    Scanner *scanner = graph_allocate(graph, sizeof *scanner);
    if (!scanner)
        return false;
    scanner_init(scanner, &node->shape, axis, type->dtype, type->held, type->bound, wanted);
    kernel->routine = &scanner->base;
    kernel->input[0].dtype = scanner->input;
    for (int own = 0; own < node->shape.rank; own++)
        kernel->input[0].reach[own] = reach_along(own);
    kernel->output = scanner->output;
    kernel->produced = scanner_result;
    kernel->host_seconds = HOST_SECONDS;
    kernel->workspace = scanner_workspace;
    kernel->line_axis = 1U << axis;
    kernel->carry_bytes = scanner->carry_bytes;
    return true;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    return block_stage_open(planner, node, storing, choose);
}

static Object build_cumsum(Call *call)
{
    static const Op OP = {"cumsum", infer, .open_stage = open_stage, .fuses_store = true};
    Graph *graph = call->graph;
    Node *x = graph_widen_reduced(graph, call_array(call, &call->argument[0]));
    if (x && (!object_is_given(&call->argument[1]) || x->shape.rank == 0))
        x = graph_ravel(graph, x);
    int axis = 0;
    if (!x || !call_axis(call, &call->argument[1], x, 0, &axis))
        return object_of(NULL);
    bool skips_nan = call->function->variant;
    if (skips_nan && x->truth == TRUTH_NONE)
        x = graph_where(graph, graph_unary(graph, "isnan", x), graph_integer(graph, 0), x);
    return object_of(graph_add(graph, &OP, &x, 1, &axis, sizeof axis));
}

const Function CUMSUM_FUNCTIONS[] = {
    {"cumsum", "x axis=", build_cumsum, .variant = false},
    {"nancumsum", "x axis=", build_cumsum, .variant = true},
    {0},
};
