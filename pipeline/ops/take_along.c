/* take_along_axis. A block holds whole lines of the array and of the indexes, which are checked as
 * they are loaded. */
#include "kernels/sort/gather.h"
#include "pipeline/blocks/stage.h"
#include "pipeline/ops/ops.h"

#define HOST_SECONDS 2e-9

_Static_assert((int)GATHER_OUTPUT == BLOCK_OUTPUT && (int)GATHER_VALUES == BLOCK_INPUT,
               "a block's arrays are the routine's");

/* An input's axes, as they broadcast with the other's. */
static void axes_across(const Node *node, int input, Axes *axes)
{
    node_axes(node->input[input], axes);
    axes->axis[*(const int *)node->parameters] = (Axis){.extent = 1};
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    int axis = *(const int *)node->parameters;
    const Node *x = node->input[0];
    const Node *index = node->input[1];
    Shape across = x->shape;
    across.dim[axis] = 1;
    if (index->shape.rank != x->shape.rank || !shape_broadcast(&across, &index->shape))
        return graph_fail(graph, ERROR_DATA,
                          "indexes of shape %s do not fit shape %s along axis %d; they need as "
                          "many axes, and the others must broadcast",
                          shape_text(&index->shape).text, shape_text(&x->shape).text, axis);
    if (x->shape.dim[axis] == 0 && shape_elements(&across) > 0)
        return graph_fail(graph, ERROR_DATA, "axis %d of shape %s has nothing to take", axis,
                          shape_text(&x->shape).text);
    Axes other;
    axes_across(node, 0, axes);
    axes_across(node, 1, &other);
    if (!axes_check_order(axes, node_label(x, "the array"), &other, "the indexes", graph->error))
        return false;
    axes_broadcast(axes, &other);
    axes->axis[axis] = x->axis[axis];
    axes->axis[axis].extent = index->shape.dim[axis];
    axis_rearrange(&axes->axis[axis]);
    node->truth = x->truth;
    node->meaning.keeps = KEEPS_QUANTITY;
    return true;
}

static bool check_pairing(const Graph *graph, const Node *node)
{
    for (int axis = 0; axis < node->shape.rank; axis++) {
        const Axis *own = &node->input[0]->axis[axis];
        const Axis *other = &node->input[1]->axis[axis];
        if (axis != *(const int *)node->parameters && own->extent == other->extent &&
            !pairing_check_axis(graph->rules.pairing, own, other, graph->error))
            return false;
    }
    return true;
}

static bool choose(Graph *graph, const Node *node, const SideType *type, DType wanted,
                   BlockKernel *kernel)
{
    (void)wanted;
    int axis = *(const int *)node->parameters;
    Gatherer *gatherer = graph_allocate(graph, sizeof *gatherer);
    if (!gatherer)
        return false;
    gatherer_init(gatherer, axis, dtype_size(type->held));
    kernel->routine = &gatherer->base;
    kernel->input[1].dtype = DTYPE_INT32;
    for (int i = 0; i < node->inputs; i++)
        for (int own = 0; own < node->shape.rank; own++)
            if (own != axis && node->input[i]->shape.dim[own] == node->shape.dim[own])
                kernel->input[i].reach[own] = reach_along(own);
    kernel->output = type->held;
    kernel->nominal = type->held == type->dtype ? DTYPE_NONE : type->dtype;
    kernel->host_seconds = HOST_SECONDS;
    return true;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    return block_stage_open(planner, node, storing, choose);
}

static Object build_take_along(Call *call)
{
    static const Op OP = {"take_along_axis", infer, check_pairing, .open_stage = open_stage,
                          .fuses_store = true};
    Graph *graph = call->graph;
    Node *x = call_array(call, &call->argument[0]);
    Node *index = x ? call_array(call, &call->argument[1]) : NULL;
    if (index && call->argument[2].kind == OBJECT_NONE)
        x = graph_ravel(graph, x);
    int axis = -1;
    if (!x || !index || !call_axis(call, &call->argument[2], x, 0, &axis))
        return object_of(NULL);
    index = graph_binary(graph, "_index", index, graph_integer(graph, x->shape.dim[axis]));
    return object_of(graph_add(graph, &OP, (Node *[]){x, index}, 2, &axis, sizeof axis));
}

const Function TAKE_ALONG_FUNCTIONS[] = {
    {"take_along_axis", "x indices axis=", .build = build_take_along},
    {0},
};
