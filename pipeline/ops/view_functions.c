/* The functions that are nothing more than views. */
#include "pipeline/ops/ops.h"

#include <inttypes.h>

static Object build_transpose(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    if (!x)
        return object_of(NULL);
    AxisList order = {x->shape.rank, {0}};
    for (int i = 0; i < order.count; i++)
        order.axis[i] = order.count - 1 - i;
    if (!call_axes(call, &call->argument[1], x, 0, &order))
        return object_of(NULL);
    return object_of(order.count == x->shape.rank
                         ? graph_transpose(call->graph, x, &order)
                         : graph_fail(call->graph, ERROR_DATA, "shape %s has %d axes, not %d",
                                      shape_text(&x->shape).text, x->shape.rank, order.count));
}

static Object build_swapaxes(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    int axis[2] = {0};
    bool read = x && call_axis(call, &call->argument[1], x, 0, &axis[0]) &&
                call_axis(call, &call->argument[2], x, 0, &axis[1]);
    return object_of(read ? graph_swap_axes(call->graph, x, axis[0], axis[1]) : NULL);
}

static Object build_moveaxis(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    AxisList from = {0};
    AxisList to = {0};
    if (!x || !call_axes(call, &call->argument[1], x, 0, &from) ||
        !call_axes(call, &call->argument[2], x, 0, &to) ||
        (from.count != to.count &&
         !call_expected(call, &call->argument[2], "as many places as there are axes to move")))
        return object_of(NULL);
    AxisList order = {x->shape.rank, {0}};
    for (int i = 0; i < to.count; i++)
        order.axis[to.axis[i]] = from.axis[i];
    for (int place = 0, axis = 0; place < order.count; place++) {
        if (axis_list_mask(&to) >> place & 1)
            continue;
        while (axis_list_mask(&from) >> axis & 1)
            axis++;
        order.axis[place] = axis++;
    }
    return object_of(graph_transpose(call->graph, x, &order));
}

static Object build_squeeze(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    AxisList dropped = {0};
    for (int axis = 0; x && axis < x->shape.rank; axis++)
        if (x->shape.dim[axis] == 1)
            dropped.axis[dropped.count++] = axis;
    if (!x || !call_axes(call, &call->argument[1], x, 0, &dropped))
        return object_of(NULL);
    IndexMap map = {.source_rank = x->shape.rank};
    Shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!(axis_list_mask(&dropped) >> axis & 1)) {
            index_map_add_axis(&map, axis, 1);
            shape.dim[shape.rank++] = x->shape.dim[axis];
        } else if (x->shape.dim[axis] != 1) {
            return object_of(graph_fail(call->graph, ERROR_DATA,
                                        "axis %d of shape %s is not of one element", axis,
                                        shape_text(&x->shape).text));
        }
    }
    return object_of(graph_view(call->graph, x, &map, &shape));
}

static Object build_expand_dims(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    const Object *given = &call->argument[1];
    int added = object_is_sequence(given) ? given->length : 1;
    AxisList places = {0};
    bool read = x && graph_check_rank(call->graph, x->shape.rank + added) &&
                call_axes(call, given, x, added, &places);
    return object_of(read ? graph_expand(call->graph, x, axis_list_mask(&places)) : NULL);
}

static Object build_flip(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    AxisList axes = x ? last_axes(x, x->shape.rank) : (AxisList){0};
    if (!x || !call_axes(call, &call->argument[1], x, 0, &axes))
        return object_of(NULL);
    for (int i = 0; x && i < axes.count; i++) {
        int64_t extent = x->shape.dim[axes.axis[i]];
        x = graph_slice(call->graph, x, axes.axis[i], (Stretch){extent - 1, -1, extent});
    }
    return object_of(x);
}

static Object build_diff(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_array(call, &call->argument[0]);
    int64_t times = 1;
    int axis = -1;
    if (!x || !call_integer(call, &call->argument[1], "a count", &times) ||
        (times < 0 && !call_expected(call, &call->argument[1], "a count")) ||
        !call_axis(call, &call->argument[2], x, 0, &axis))
        return object_of(NULL);
    for (; x && times > 0 && x->shape.dim[axis] > 0; times--) {
        int64_t count = x->shape.dim[axis] - 1;
        Node *later = graph_slice(graph, x, axis, (Stretch){1, 1, count});
        Node *earlier = later ? graph_slice(graph, x, axis, (Stretch){0, 1, count}) : NULL;
        x = graph_binary(graph, x->truth == TRUTH_BOOL ? "!=" : "-", later, earlier);
    }
    return object_of(x);
}

static Object build_windows(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    Shape window = {0};
    AxisList axes = x ? last_axes(x, x->shape.rank) : (AxisList){0};
    if (!x || !call_integers(call, &call->argument[1], "a window's length", &window) ||
        !call_any_axes(call, &call->argument[2], x, 0, &axes) ||
        (axes.count != window.rank &&
         !call_expected(call, &call->argument[1], "a length for each axis; or give axis=")) ||
        !graph_check_rank(call->graph, x->shape.rank + window.rank))
        return object_of(NULL);
    IndexMap map = index_map_identity(x->shape.rank);
    Shape shape = x->shape;
    for (int i = 0; i < axes.count; i++) {
        int axis = axes.axis[i];
        if (window.dim[i] < 1 || window.dim[i] > shape.dim[axis])
            return object_of(graph_fail(call->graph, ERROR_DATA,
                                        "a window of %" PRId64 " does not fit axis %d of shape %s",
                                        window.dim[i], axis, shape_text(&x->shape).text));
        shape.dim[axis] -= window.dim[i] - 1;
        shape.dim[shape.rank++] = window.dim[i];
        index_map_add_axis(&map, axis, 1);
    }
    return object_of(graph_view(call->graph, x, &map, &shape));
}

const Function VIEW_FUNCTIONS[] = {
    {".T", "x", .build = build_transpose},
    {"transpose", "x axes=", .build = build_transpose},
    {"swapaxes", "x axis1 axis2", .build = build_swapaxes},
    {"moveaxis", "x source destination", .build = build_moveaxis},
    {"squeeze", "x axis=", .build = build_squeeze},
    {"expand_dims", "x axis", .build = build_expand_dims},
    {"flip", "x axis=", .build = build_flip},
    {"diff", "x n= axis=", .build = build_diff},
    {"sliding_window_view", "x window_shape axis=", .build = build_windows},
    {0},
};
