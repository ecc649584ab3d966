/* Arrays end to end along an axis, and the functions that are made of that. */
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/ops/ops.h"

typedef struct {
    Source base;
    int axis;
    int parts;
    Source **part;
} JoinedParts;

/* What a box takes of a part, perhaps nothing. `first` is where the part starts, and moves on to
 * where the next does. */
static Box share_of(const JoinedParts *self, const Source *part, const Box *box, int64_t *first)
{
    int axis = self->axis;
    int64_t extent = part->shape.dim[source_stored_axis(part, axis)];
    Box own = *box;
    own.start[axis] = clamp64(box->start[axis] - *first, 0, extent);
    own.size.dim[axis] =
        clamp64(box->start[axis] + box->size.dim[axis] - *first, 0, extent) - own.start[axis];
    *first += extent;
    return own;
}

static bool joined_read(Source *source, Box *box, void *data, Error *error)
{
    const JoinedParts *self = (const JoinedParts *)source;
    int axis = self->axis;
    Destination to = dense_destination(data, &box->size);
    int64_t first = 0;
    for (Source **part = self->part; first < box->start[axis] + box->size.dim[axis]; part++) {
        Box own = share_of(self, *part, box, &first);
        if (own.size.dim[axis] == 0)
            continue;
        IndexMap map = source_storage_map(*part);
        if (!mapped_read(*part, &map, &own, &to, error))
            return false;
        to.first += own.size.dim[axis] * to.stride[axis] * dtype_size(source->dtype);
    }
    return true;
}

static void joined_expect(Source *source, const Box *box)
{
    const JoinedParts *self = (const JoinedParts *)source;
    int64_t first = 0;
    for (int i = 0; i < self->parts; i++) {
        Box own = share_of(self, self->part[i], box, &first);
        source_expect(self->part[i], &own);
    }
}

static int axis_of(const Node *node)
{
    return *(const int *)node->parameters;
}

/* An input's axes, with one element along the joined one so that only the others are paired. */
static void other_axes(const Node *node, int input, Axes *axes)
{
    node_axes(node->input[input], axes);
    axes->axis[axis_of(node)] = (Axis){.extent = 1};
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    int axis = axis_of(node);
    const Node *first = node->input[0];
    Axis joined = first->axis[axis];
    joined.extent = 0;
    node->truth = first->truth;
    node->meaning = (Meaning){KEEPS_QUANTITY, .last = node->inputs - 1};
    for (int i = 0; i < node->inputs; i++) {
        const Node *next = node->input[i];
        const char *label[] = {node_label(first, "the first"), node_label(next, "another")};
        Shape shape = next->shape;
        shape.dim[axis] = first->shape.dim[axis];
        if (!shape_equal(&shape, &first->shape))
            return graph_fail(graph, ERROR_DATA,
                              "%s has shape %s and %s has shape %s, which must agree on every axis "
                              "but %d",
                              label[0], shape_text(&first->shape).text, label[1],
                              shape_text(&next->shape).text, axis);
        Axes own;
        other_axes(node, i, &own);
        if (!axes_check_order(axes, label[0], &own, label[1], graph->error))
            return false;
        axes_broadcast(axes, &own);
        if (!axis_name(&joined) && axis_name(&next->axis[axis])) {
            int64_t extent = joined.extent;
            joined = next->axis[axis];
            joined.extent = extent;
        }
        joined.extent = min64(joined.extent + next->shape.dim[axis], INT64_MAX / 2);
        node->truth = next->truth == node->truth ? node->truth : TRUTH_NONE;
    }
    axes->axis[axis] = joined;
    axis_rearrange(&axes->axis[axis]);
    return true;
}

static bool check_pairing(const Graph *graph, const Node *node)
{
    Axes axes[2];
    other_axes(node, 0, &axes[0]);
    for (int i = 1; i < node->inputs; i++) {
        other_axes(node, i, &axes[1]);
        if (!pairing_check_broadcast(graph->rules.pairing, &axes[0], &axes[1], graph->error))
            return false;
    }
    return true;
}

/* Converts the parts, through stages of their own, unless all are stored alike. */
static bool make_alike(Planner *planner, const Node *node, Source **part, DType *nominal)
{
    DType held = part[0]->dtype;
    bool same_order = true;
    *nominal = part[0]->nominal ? part[0]->nominal : held;
    for (int i = 1; i < node->inputs; i++) {
        held = dtype_promote(held, part[i]->dtype);
        *nominal = dtype_promote(*nominal, part[i]->nominal ? part[i]->nominal : part[i]->dtype);
        same_order &= part[i]->swapped == part[0]->swapped && part[i]->dtype == part[0]->dtype;
    }
    if (!strchr("iu", dtype_kind(held)) || !strchr("iu", dtype_kind(*nominal)))
        held = *nominal;
    *nominal = held == *nominal ? DTYPE_NONE : *nominal;
    for (int i = 0; i < node->inputs; i++) {
        if (part[i]->dtype == held && (same_order || !part[i]->swapped))
            continue;
        Node *cast = graph_cast(planner->graph, node->input[i], held);
        if (!cast || !(part[i] = planner_input(planner, cast)))
            return false;
    }
    return true;
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {
        .read = joined_read, .finish = rearranged_finish, .expect = joined_expect};
    Graph *graph = planner->graph;
    JoinedParts *self = graph_allocate(graph, sizeof *self);
    if (!self || !(self->part = graph_allocate(graph, (size_t)node->inputs * sizeof(Source *))))
        return NULL;
    for (; self->parts < node->inputs; self->parts++)
        if (!(self->part[self->parts] = planner_input(planner, node->input[self->parts])))
            return NULL;
    DType nominal;
    if (!make_alike(planner, node, self->part, &nominal) ||
        !rearranged_source_init(graph, &self->base, &node->shape, self->part, self->parts))
        return NULL;
    self->base.ops = &OPS;
    self->base.label = "the joined arrays";
    self->base.nominal = nominal;
    self->axis = axis_of(node);
    return &self->base;
}

Node *graph_concatenate(Graph *graph, Node *const *node, int count, int axis)
{
    static const Op OP = {"concatenate", infer, check_pairing, .open_source = open_source};
    return count == 1 ? node[0] : graph_add(graph, &OP, node, count, &axis, sizeof axis);
}

Node *graph_stack(Graph *graph, Node *const *node, int count, int axis)
{
    Node **expanded = graph_allocate(graph, (size_t)count * sizeof(Node *));
    for (int i = 0; expanded && i < count; i++) {
        if (!shape_equal(&node[i]->shape, &node[0]->shape))
            return graph_fail(graph, ERROR_DATA,
                              "%s has shape %s and %s has shape %s, which differ",
                              node_label(node[0], "the first"), shape_text(&node[0]->shape).text,
                              node_label(node[i], "another"), shape_text(&node[i]->shape).text);
        if (!(expanded[i] = graph_expand(graph, node[i], 1U << axis % MAX_RANK)))
            return NULL;
    }
    return expanded ? graph_concatenate(graph, expanded, count, axis) : NULL;
}

Node *graph_roll(Graph *graph, Node *node, int axis, int64_t shift)
{
    int64_t extent = node ? node->shape.dim[axis] : 0;
    if (extent == 0 || (shift = (shift % extent + extent) % extent) == 0)
        return node;
    Node *end = graph_slice(graph, node, axis, (Stretch){extent - shift, 1, shift});
    Node *start = end ? graph_slice(graph, node, axis, (Stretch){0, 1, extent - shift}) : NULL;
    return graph_concatenate(graph, (Node *[]){end, start}, 2, axis);
}

/* Or the very first, if none of its rank has any. */
static const Node *first_with_names(Node *const *node, int count)
{
    for (int i = 0; i < count; i++)
        for (int axis = 0; node[i]->shape.rank == node[0]->shape.rank && axis < node[i]->shape.rank;
             axis++)
            if (axis_name(&node[i]->axis[axis]))
                return node[i];
    return node[0];
}

enum { CONCATENATE, STACK };

static Object build_join(Call *call)
{
    Graph *graph = call->graph;
    const Object *arrays = &call->argument[0];
    bool stacks = call->function->variant == STACK;
    bool flattens = !stacks && call->argument[1].kind == OBJECT_NONE;
    if (!object_is_sequence(arrays) || arrays->length == 0) {
        call_expected(call, arrays, "a list of arrays, such as [a, b]");
        return object_of(NULL);
    }
    Node **node = graph_allocate(graph, (size_t)arrays->length * sizeof(Node *));
    for (int i = 0; node && i < arrays->length; i++) {
        node[i] = call_array(call, &arrays->item[i]);
        if (!node[i] || (flattens && !(node[i] = graph_ravel(graph, node[i]))))
            return object_of(NULL);
    }
    int axis = 0;
    if (!node ||
        !call_axis(call, &call->argument[1], first_with_names(node, arrays->length), stacks, &axis))
        return object_of(NULL);
    return object_of((stacks ? graph_stack : graph_concatenate)(graph, node, arrays->length, axis));
}

static Object build_roll(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_array(call, &call->argument[0]);
    Shape shifts = {0};
    AxisList axes = {1, {0}};
    if (!x || !call_integers(call, &call->argument[1], "a whole number of places", &shifts) ||
        !call_any_axes(call, &call->argument[2], x, 0, &axes) ||
        (shifts.rank != 1 && (axes.count != 1 || shifts.rank == 0) && shifts.rank != axes.count &&
         !call_expected(call, &call->argument[1], "one shift, or one for each axis")))
        return object_of(NULL);
    Node *rolled = object_is_given(&call->argument[2]) ? x : graph_ravel(graph, x);
    for (int i = 0; i < (axes.count == 1 ? shifts.rank : axes.count); i++)
        rolled = graph_roll(graph, rolled, axes.axis[axes.count > 1 ? i : 0],
                            shifts.dim[shifts.rank > 1 ? i : 0]);
    return object_of(graph_reshape(graph, rolled, &x->shape));
}

const Function CONCATENATE_FUNCTIONS[] = {
    {"concatenate", "arrays axis=", build_join, .variant = CONCATENATE},
    {"stack", "arrays axis=", build_join, .variant = STACK},
    {"roll", "x shift axis=", .build = build_roll},
    {0},
};
