#include "pipeline/ops/grouping.h"

#include "pipeline/pass/shapes.h"

bool grouping_is_given(const Object *argument)
{
    for (int i = 0; i < GROUPING_ARGUMENTS; i++)
        if (object_is_given(&argument[i]))
            return true;
    return false;
}

/* The labels must lie along the array's axes, in the order in which those were given. */
static bool check_labels(Graph *graph, const Node *array, const AxisList *along, const Node *labels)
{
    Axes own = {along->count, {{0}}};
    Shape shape = {along->count, {0}};
    for (int i = 0; i < along->count; i++) {
        own.axis[i] = array->axis[along->axis[i]];
        shape.dim[i] = own.axis[i].extent;
    }
    if (!shape_equal(&shape, &labels->shape))
        return graph_fail(graph, ERROR_DATA,
                          "by= needs labels of shape %s, that of the reduced axes, not %s%s",
                          shape_text(&shape).text, shape_text(&labels->shape).text,
                          labels->shape.rank < shape.rank ? "; name their axes with axis=" : "");
    Axes other;
    node_axes(labels, &other);
    const Pairing *pairing = graph->rules.pairing;
    return axes_check_order(&own, node_label(array, "the array"), &other,
                            node_label(labels, "the labels"), graph->error) &&
           (!pairing || pairing_check_broadcast(pairing, &own, &other, graph->error));
}

static Node *in_array_order(Graph *graph, Node *labels, const AxisList *along)
{
    AxisList order = {0};
    bool is_same = true;
    FOR_EACH_BIT (axis, axis_list_mask(along)) {
        int given = 0;
        while (along->axis[given] != axis)
            given++;
        is_same &= given == order.count;
        order.axis[order.count++] = given;
    }
    return is_same ? labels : graph_transpose(graph, labels, &order);
}

static bool read_size(Call *call, const Object *size, int64_t *count)
{
    static const char COUNT[] = "a count of groups, under 2**31";
    *count = LENGTH_UNKNOWN;
    return !object_is_given(size) ||
           (call_integer(call, size, COUNT, count) &&
            ((*count >= 0 && *count <= MOST_GROUPS) || call_expected(call, size, COUNT)));
}

static bool read_labels(Call *call, const Object *axis, const Object *argument, Grouping *grouping)
{
    Graph *graph = call->graph;
    const Node *array = grouping->array;
    const Object *by = &argument[GROUPING_BY];
    AxisList along = last_axes(array, array->shape.rank);
    Node *labels = call_array(call, by);
    if (!labels || !graph_require_shape(graph, labels) ||
        !call_axes(call, axis, array, 0, &along) ||
        !read_size(call, &argument[GROUPING_SIZE], &grouping->axis.extent))
        return false;
    if (along.count == 0)
        return graph_fail(graph, ERROR_DATA, "by= needs an axis to reduce");
    int column = graph->column;
    graph->column = by->column;
    if (!check_labels(graph, array, &along, labels))
        return false;
    grouping->reduced = axis_list_mask(&along);
    grouping->labels =
        graph_labels(graph, in_array_order(graph, labels, &along),
                     shape_depth(&array->shape, ~grouping->reduced), &grouping->axis.extent);
    graph->column = grouping->labels ? column : by->column;
    return grouping->labels != NULL;
}

bool grouping_read(Call *call, Node *array, const Object *axis, const Object *argument,
                   Grouping *grouping)
{
    *grouping = (Grouping){.array = array};
    if (!array || !graph_require_shape(call->graph, array))
        return false;
    if (argument[GROUPING_BY].kind == OBJECT_TEXT || object_is_given(&argument[GROUPING_EVERY]))
        return grouping_read_dates(call, axis, argument, grouping);
    if (!object_is_given(&argument[GROUPING_BY]))
        return call_expected(call, &argument[GROUPING_SIZE], "by= with size=");
    return read_labels(call, axis, argument, grouping);
}

int grouping_place(const Grouping *grouping)
{
    return __builtin_ctz(grouping->reduced);
}

void grouping_axes(const Grouping *grouping, Axes *axes)
{
    int place = grouping_place(grouping);
    node_axes(grouping->array, axes);
    axes_fold(axes, grouping->reduced & ~(1U << place), false);
    axes->axis[place] = grouping->axis;
}

bool groupings_equal(const Grouping *a, const Grouping *b)
{
    return a->array == b->array && a->reduced == b->reduced && a->labels == b->labels &&
           a->axis.extent == b->axis.extent && a->axis.dimension[0] == b->axis.dimension[0];
}
