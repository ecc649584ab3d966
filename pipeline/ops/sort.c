/* sort and argsort. Lines that fit a block are sorted in one pass, and so are somewhat longer ones
 * if that leaves few threads idle. The rest are sorted in stretches, and each further pass merges
 * many of those runs into one; see sorted_runs.c. */
#include "kernels/sort/sort.h"

#include "core/sizes.h"
#include "pipeline/blocks/stage.h"
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/ops/ops.h"
#include "pipeline/run/job.h"

/* Passes take about so many times the work of sorting whole lines, but all threads share them. */
enum { PASSES_WORK = 2 };
/* A block of long lines may take so many times the usual room, and the ring holds so many. */
enum { LONG_BLOCK_ROOMS = 4, LONG_BLOCKS = 4 };
/* For more, a small device might lack the buffers. */
#define LARGEST_LONG_BLOCK (128 * MIB)

/* A block should get at least so many elements from each run, unless that takes many passes. */
enum { SHORTEST_PIECE = 512, FEWEST_MERGED_RUNS = 16 };

/* Shorter stretches than would fit stay in the cache, and are enough for all threads. */
enum { USUAL_RUNS = 32, SHORT_STRETCH = 1 << 17 };

_Static_assert((int)SORT_OUTPUT == BLOCK_OUTPUT && (int)SORT_WORKSPACE == BLOCK_WORKSPACE &&
                   (int)SORT_INPUT == BLOCK_INPUT,
               "a block's arrays are the routine's");

typedef struct {
    int64_t stretch; /* that is sorted at once; 0 for whole lines in blocks of any shape */
    int32_t axis;
    uint16_t takes_pairs, gives;
} Pass;

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Pass *pass = node->parameters;
    node_axes(node->input[0], axes);
    axis_rearrange(&axes->axis[pass->axis]);
    node->truth = pass->gives == SORT_VALUES ? node->input[0]->truth : TRUTH_NONE;
    node->meaning.keeps = pass->gives == SORT_POSITIONS ? KEEPS_NOTHING : KEEPS_QUANTITY;
    return true;
}

static bool choose(Graph *graph, const Node *node, const SideType *type, DType wanted,
                   BlockKernel *kernel)
{
    (void)wanted;
    const Pass *pass = node->parameters;
    if (dtype_is_complex(type->dtype) && !pass->takes_pairs)
        return graph_fail(graph, ERROR_DATA,
                          "complex numbers have no order; take abs(), real() or imag() first");
    Sorter *sorter = graph_allocate(graph, sizeof *sorter);
    if (!sorter)
        return false;
    int64_t length = node->shape.dim[pass->axis];
    kernel->routine = &sorter->base;
    kernel->output =
        sorter_init(sorter, type->held, pass->axis, length, pass->takes_pairs, pass->gives);
    if (pass->gives == SORT_VALUES && type->held != type->dtype)
        kernel->nominal = type->dtype;
    kernel->host_seconds = sorter_host_seconds(sorter, pass->stretch ? pass->stretch : length);
    kernel->workspace = sorter_workspace;
    kernel->line_axis = 1U << pass->axis;
    kernel->block.rank = pass->stretch ? node->shape.rank : 0;
    for (int axis = 0; axis < node->shape.rank; axis++) {
        if (axis != pass->axis || pass->stretch)
            kernel->input[0].reach[axis] = reach_along(axis);
        kernel->block.dim[axis] = axis < pass->axis    ? 1
                                  : axis == pass->axis ? pass->stretch
                                                       : node->shape.dim[axis];
    }
    return true;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    return block_stage_open(planner, node, storing, choose);
}

static Node *add_pass(Graph *graph, Node *node, Pass pass)
{
    static const Op OP = {"sort", infer, .open_stage = open_stage, .fuses_store = true};
    return graph_add(graph, &OP, &node, 1, &pass, sizeof pass);
}

/* Such a block has no room for the operands of elementwise work that follows. */
static Node *add_long_pass(Graph *graph, Node *node, Pass pass)
{
    static const Op OP = {"sort", infer, .open_stage = open_stage};
    return graph_add(graph, &OP, &node, 1, &pass, sizeof pass);
}

/* The most arrays that a block reads to compute the node. */
static int count_operands(Graph *graph, const Node *node)
{
    const bool *behind = graph_nodes_behind(graph, node);
    int count = 0;
    for (int i = 0; behind && i <= node->number; i++)
        count += behind[i] && graph->node[i]->shape.rank > 0;
    return !behind ? 0
           : node->op->is_fused || node->op->rewrite
               ? (int)clamp64(count - 1, 1, MOST_LOAD_OPERANDS)
               : 1;
}

/* Whether long lines are sorted sooner whole. Shards must agree, whatever threads each has. */
static bool suits_long_blocks(const Graph *graph, AxisLines lines, int factor, int operands)
{
    const Settings *settings = graph->rules.settings;
    int64_t room = min64(block_room(graph) * LONG_BLOCK_ROOMS, LARGEST_LONG_BLOCK);
    /* Each element also has a word and a result. */
    int64_t bytes = (operands + 2) * (int64_t)sizeof(u64) * factor;
    return !graph->rules.is_cut && lines.length * lines.inner <= room / bytes &&
           job_threads(settings) <= PASSES_WORK * min64(lines.outer, LONG_BLOCKS);
}

/* How many runs to merge at once: as few as take no more passes than the most would. */
static int64_t runs_to_merge(int64_t runs, int64_t stretch)
{
    int64_t most = clamp64(stretch / SHORTEST_PIECE, FEWEST_MERGED_RUNS, MOST_MERGED_RUNS);
    int passes = 0;
    for (int64_t left = runs; left > 1; left = divide_up(left, most))
        passes++;
    return passes == 1 ? runs : min64((int64_t)ceil(pow((double)runs, 1.0 / passes)), most);
}

/* Along the last axis. */
static Node *sort_in_passes(Graph *graph, Node *node, int64_t stretch, uint16_t gives)
{
    int axis = node->shape.rank - 1;
    int64_t length = node->shape.dim[axis];
    uint16_t between = gives == SORT_VALUES ? SORT_VALUES : SORT_PAIRS;
    stretch = min64(stretch, max64(divide_up(length, USUAL_RUNS), SHORT_STRETCH));
    node = add_pass(graph, node, (Pass){stretch, axis, false, between});
    for (int64_t run = stretch; node && run < length;) {
        int64_t runs = runs_to_merge(divide_up(length, run), stretch);
        node = graph_merge_runs(graph, node, run, runs);
        run *= runs;
        node =
            add_pass(graph, node,
                     (Pass){stretch, axis, between == SORT_PAIRS, run < length ? between : gives});
    }
    return node;
}

static Node *swap_with_last(Graph *graph, Node *node, int axis)
{
    int last = node ? node->shape.rank - 1 : axis;
    return axis == last ? node : graph_swap_axes(graph, node, axis, last);
}

static Node *add_sort(Graph *graph, Node *node, int axis, uint16_t gives)
{
    if (!node || !graph_require_shape(graph, node))
        return NULL;
    AxisLines lines = lines_along(&node->shape, axis);
    if (lines.length == 1 && gives == SORT_VALUES)
        return node;
    /* Pairs take twice the room of the widest values. */
    int factor = gives == SORT_VALUES ? 1 : 2;
    if (shape_elements(&node->shape) == 0 ||
        block_holds_lines(graph, lines.length * factor, lines.inner))
        return add_pass(graph, node, (Pass){0, axis, false, gives});
    int operands = count_operands(graph, node);
    if (!operands)
        return NULL;
    if (suits_long_blocks(graph, lines, factor, operands))
        return add_long_pass(graph, node, (Pass){lines.length, axis, false, gives});
    int64_t stretch = block_longest_line(graph) / factor;
    if (!(node = swap_with_last(graph, node, axis)))
        return NULL;
    node = lines.length <= stretch
               ? add_pass(graph, node, (Pass){0, node->shape.rank - 1, false, gives})
               : sort_in_passes(graph, node, stretch, gives);
    return swap_with_last(graph, node, axis);
}

Node *graph_sort(Graph *graph, Node *node, int axis)
{
    return add_sort(graph, node, axis, SORT_VALUES);
}

Node *graph_argsort(Graph *graph, Node *node, int axis)
{
    Node *order = add_sort(graph, node, axis, SORT_POSITIONS);
    if (order)
        order->meaning.positions = order->shape.dim[axis];
    return order;
}

static Object build_sort(Call *call)
{
    /* A stable sort is one of each kind. */
    static const char *const KINDS[] = {"stable", "quicksort", "mergesort", "heapsort", NULL};
    Node *x = call_array(call, &call->argument[0]);
    uint16_t gives = (uint16_t)call->function->variant;
    if (x &&
        (call->argument[1].kind == OBJECT_NONE || (x->shape.rank == 0 && gives != SORT_VALUES)))
        x = graph_ravel(call->graph, x);
    int axis = -1;
    bool read = x && call_axis(call, &call->argument[1], x, 0, &axis) &&
                call_word(call, &call->argument[2], KINDS, &(int){0}) &&
                call_flag(call, &call->argument[3], &(bool){true});
    return object_of(
        read ? (gives == SORT_VALUES ? graph_sort : graph_argsort)(call->graph, x, axis) : NULL);
}

const Function SORT_FUNCTIONS[] = {
    {"sort", "x axis= kind= * stable=", build_sort, .variant = SORT_VALUES},
    {"argsort", "x axis= kind= * stable=", build_sort, .variant = SORT_POSITIONS},
    {0},
};
