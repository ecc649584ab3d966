/* Views through an IndexMap. A view of elementwise work
 * moves down to that work's inputs, so only what it shows is computed, unless that would multiply
 * the views there. */
#include "core/sizes.h"
#include "formats/views/view_source.h"
#include "pipeline/ops/ops.h"

#include <stdlib.h>

/* Each step of a stencil multiplies the views that one becomes as it moves down. Past these it
 * stays, and its input is stored. One that shows little goes further, since it saves more work. */
enum { MOST_SPREAD = MAX_OPERANDS, MOST_NARROW_SPREAD = MAX_OPERANDS * MAX_OPERANDS };

typedef struct {
    IndexMap map;
    int64_t extent[MAX_RANK];
    int64_t spread; /* the paths from it, through elementwise work and views, to the lowest views */
} Viewing;

static const Op VIEW;

static const IndexMap *map_of(const Node *view)
{
    return &((const Viewing *)view->parameters)->map;
}

/* Whether view axis `own` is the only one along its axis of the array. */
static bool is_alone(const IndexMap *map, int own)
{
    for (int other = 0; other < map->rank; other++)
        if (other != own && map->axis[other] == map->axis[own])
            return false;
    return map->axis[own] != NO_AXIS;
}

static bool slice_dimension(Graph *graph, const Dimension **dimension, Stretch taken)
{
    Dimension *own = arena_copy(&graph->arena, *dimension, sizeof *own, graph->error);
    if (own)
        own->taken = (Stretch){own->taken.first + taken.first * own->taken.step,
                               taken.count > 1 ? own->taken.step * taken.step : 1, taken.count};
    *dimension = own;
    return own != NULL;
}

static bool slice_axis(Graph *graph, Axis *axis, Stretch taken)
{
    if (taken.first == 0 && taken.step == 1 && taken.count == axis->extent)
        return true;
    axis->extent = taken.count;
    for (int i = 0; i < axis->dimensions; i++)
        if (!slice_dimension(graph, &axis->dimension[i], taken))
            return false;
    return !axis->unnamed || slice_dimension(graph, &axis->unnamed, taken);
}

/* Notes the named axes that an index drops, so that their coordinates can still be compared. */
static bool note_indexed(Graph *graph, Node *node)
{
    const IndexMap *map = map_of(node);
    const Node *input = node->input[0];
    Axis *indexed = graph_allocate(graph, (size_t)map->source_rank * sizeof *indexed);
    uint32_t seen = index_map_axes(map, UINT32_MAX);
    const Node inherited = *node;
    node->indexed = indexed;
    node->indexed_axes = 0;
    for (int axis = 0; indexed && axis < map->source_rank; axis++) {
        if (seen >> axis & 1 || !axis_name(&input->axis[axis]) || input->shape.dim[axis] == 0)
            continue;
        Axis *own = &indexed[node->indexed_axes++];
        *own = input->axis[axis];
        if (!slice_axis(graph, own, (Stretch){map->offset[axis], 1, 1}))
            return false;
    }
    if (node->indexed_axes == 0)
        *node = inherited;
    return indexed != NULL;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const Viewing *viewing = node->parameters;
    const IndexMap *map = &viewing->map;
    const Node *input = node->input[0];
    node->truth = input->truth;
    node->meaning.keeps = KEEPS_QUANTITY;
    node->label = input->label;
    axes->rank = map->rank;
    for (int own = 0; own < map->rank; own++) {
        int axis = map->axis[own];
        int64_t extent = viewing->extent[own];
        axes->axis[own] = is_alone(map, own) ? input->axis[axis] : (Axis){.extent = extent};
        if (axis != NO_AXIS && !is_alone(map, own))
            axis_reshape(&axes->axis[own], &input->axis[axis]);
        if (is_alone(map, own) && !slice_axis(graph, &axes->axis[own],
                                              (Stretch){map->offset[axis], map->step[own], extent}))
            return false;
    }
    return note_indexed(graph, node);
}

/* Whether it shows all of the node as it is, but perhaps for leading axes of one element. */
static bool changes_nothing(const Node *node, const IndexMap *map, const Shape *shape)
{
    int missing = node->shape.rank - map->rank;
    for (int axis = 0; axis < node->shape.rank; axis++) {
        int own = axis - missing;
        int64_t extent = node->shape.dim[axis];
        if (own < 0 ? extent != 1
                    : shape->dim[own] != extent ||
                          (extent != 1 && (map->axis[own] != axis || map->step[own] != 1)))
            return false;
    }
    return missing >= 0;
}

static bool lets_views_down(const Node *node)
{
    return node_is_elementwise(node) && node->shape.rank > 0;
}

static bool measure_spread(Graph *graph, const Node *top, int64_t *spread)
{
    *spread = 1;
    if (!lets_views_down(top))
        return true;
    bool *is_reached = allocate((size_t)top->number + 1, graph->error);
    if (!is_reached)
        return false;
    is_reached[top->number] = true;
    int64_t paths = 0;
    for (int i = top->number; i >= 0; i--) {
        const Node *node = graph->node[i];
        if (!is_reached[i])
            continue;
        if (node->op == &VIEW && node->shape.rank > 0)
            paths += ((const Viewing *)node->parameters)->spread;
        for (int k = 0; lets_views_down(node) && k < node->inputs; k++)
            is_reached[node->input[k]->number] = true;
    }
    free(is_reached);
    *spread = clamp64(paths, 1, MOST_NARROW_SPREAD + 1);
    return true;
}

Node *graph_view(Graph *graph, Node *node, const IndexMap *map, const Shape *shape)
{
    if (!node)
        return NULL;
    Viewing viewing = {.map = node->op == &VIEW ? index_map_compose(map, map_of(node)) : *map};
    node = node->op == &VIEW ? node->input[0] : node;
    for (int own = 0; own < shape->rank; own++) {
        viewing.extent[own] = shape->dim[own];
        /* A step that is never taken could overflow when views are composed. */
        if (shape->dim[own] <= 1 && viewing.map.axis[own] != NO_AXIS)
            viewing.map.step[own] = 1;
    }
    if (index_map_is_identity(&viewing.map) && shape_equal(shape, &node->shape))
        return node;
    return measure_spread(graph, node, &viewing.spread)
               ? graph_add(graph, &VIEW, &node, 1, &viewing, sizeof viewing)
               : NULL;
}

/* The same view of a node that is broadcast into the view's input. It broadcasts into the view. */
static Node *view_of_broadcast(Graph *graph, const Node *view, Node *node)
{
    const Shape *whole = &view->input[0]->shape;
    int missing = whole->rank - node->shape.rank;
    IndexMap broadcast = {.source_rank = node->shape.rank};
    for (int axis = 0; axis < whole->rank; axis++) {
        bool has_axis = axis >= missing && node->shape.dim[axis - missing] == whole->dim[axis];
        index_map_add_axis(&broadcast, has_axis ? axis - missing : NO_AXIS, 1);
    }
    IndexMap full = index_map_compose(map_of(view), &broadcast);
    IndexMap map = {.source_rank = full.source_rank};
    memcpy(map.offset, full.offset, sizeof map.offset);
    Shape shape = {0};
    /* Leading axes that the node lacks are left to broadcasting. But if the view's first axis is
     * new, every node lacks it, so those of full rank keep them to preserve the result's rank. */
    bool keeps_all = missing == 0 && map_of(view)->axis[0] == NO_AXIS;
    for (int own = 0; own < full.rank; own++) {
        if (full.axis[own] == NO_AXIS && shape.rank == 0 && !keeps_all)
            continue;
        index_map_add_axis(&map, full.axis[own], full.step[own]);
        shape.dim[shape.rank++] = full.axis[own] == NO_AXIS ? 1 : view->shape.dim[own];
    }
    bool is_same = node->shape.rank <= full.rank && changes_nothing(node, &map, &shape);
    return is_same ? node : graph_view(graph, node, &map, &shape);
}

static Node *move_down(Graph *graph, Node *view, Node **moved)
{
    Node *top = view->input[0];
    moved[top->number] = top;
    for (int i = top->number; i >= 0; i--) {
        const Node *node = moved[i];
        bool is_open = node && lets_views_down(node);
        for (int k = 0; is_open && k < node->inputs; k++)
            moved[node->input[k]->number] = node->input[k];
    }
    for (int i = 0; i <= top->number; i++) {
        Node *node = moved[i];
        if (!node || node->shape.rank == 0)
            continue;
        Node *input[MAX_ARGUMENTS];
        for (int k = 0; node_is_elementwise(node) && k < node->inputs; k++)
            input[k] = moved[node->input[k]->number];
        graph->column = node->column;
        moved[i] = node_is_elementwise(node) ? graph_add(graph, node->op, input, node->inputs,
                                                         node->parameters, node->parameter_bytes)
                                             : view_of_broadcast(graph, view, node);
        if (!moved[i])
            return NULL;
    }
    return moved[top->number];
}

/* Has the input compute only the grid that the view lies on. That must be much less than all,
 * since the rest may be needed too. */
static Node *slice_input(Graph *graph, Node *view)
{
    Node *top = view->input[0];
    IndexMap map = *map_of(view);
    int64_t step[MAX_RANK];
    Box grid = index_map_cover(&map, &(Box){.size = view->shape}, step);
    if (shape_elements(&grid.size) > shape_elements(&top->shape) / 3 * 2)
        return view;
    for (int axis = 0; axis < map.source_rank; axis++)
        map.offset[axis] = (map.offset[axis] - grid.start[axis]) / step[axis];
    for (int own = 0; own < map.rank; own++)
        if (map.axis[own] != NO_AXIS && view->shape.dim[own] > 1)
            map.step[own] /= step[map.axis[own]];
    graph->column = top->column;
    return graph_view(graph, top->op->slice(graph, top, &grid, step), &map, &view->shape);
}

static Node *rewrite(Graph *graph, Node *view)
{
    const Node *top = view->input[0];
    int64_t shown = shape_elements(&view->shape);
    if (top->op->slice && shown > 0)
        return slice_input(graph, view);
    int64_t most = shown < shape_elements(&top->shape) / 2 ? MOST_NARROW_SPREAD : MOST_SPREAD;
    if (!lets_views_down(top) || shown == 0 || ((const Viewing *)view->parameters)->spread > most)
        return view;
    Node **moved = allocate((size_t)(top->number + 1) * sizeof(Node *), graph->error);
    Node *result = moved ? move_down(graph, view, moved) : NULL;
    free((void *)moved);
    return result;
}

static Source *open_source(Planner *planner, Node *node)
{
    Graph *graph = planner->graph;
    Node *input = node->input[0];
    bool is_less = shape_elements(&node->shape) < shape_elements(&input->shape);
    Node *moved = is_less ? rewrite(graph, node) : node;
    if (moved != node)
        return moved ? planner_input(planner, moved) : NULL;
    Source *whole = planner_input(planner, input);
    ViewSource *view = whole ? graph_allocate(graph, sizeof *view) : NULL;
    return view ? view_source_init(view, whole, map_of(node), &node->shape, graph->error) : NULL;
}

static const Op VIEW = {"view", infer, .rewrite = rewrite, .open_source = open_source};

Node *graph_transpose(Graph *graph, Node *node, const AxisList *order)
{
    IndexMap map = {.source_rank = order->count};
    Shape shape = {0};
    for (int i = 0; node && i < order->count; i++) {
        index_map_add_axis(&map, order->axis[i], 1);
        shape.dim[shape.rank++] = node->shape.dim[order->axis[i]];
    }
    return graph_view(graph, node, &map, &shape);
}

Node *graph_slice(Graph *graph, Node *node, int axis, Stretch taken)
{
    if (!node)
        return NULL;
    IndexMap map = index_map_identity(node->shape.rank);
    Shape shape = node->shape;
    map.offset[axis] = taken.count > 0 ? taken.first : 0;
    map.step[axis] = taken.step;
    shape.dim[axis] = taken.count;
    return graph_view(graph, node, &map, &shape);
}

Node *graph_expand(Graph *graph, Node *node, uint32_t places)
{
    if (!node || !graph_check_rank(graph, node->shape.rank + __builtin_popcount(places)))
        return NULL;
    IndexMap map = {.source_rank = node->shape.rank};
    Shape shape = {node->shape.rank + __builtin_popcount(places), {0}};
    for (int own = 0, axis = 0; own < shape.rank; own++) {
        bool is_new = places >> own & 1;
        shape.dim[own] = is_new ? 1 : node->shape.dim[axis];
        index_map_add_axis(&map, is_new ? NO_AXIS : axis++, 1);
    }
    return graph_view(graph, node, &map, &shape);
}

Node *graph_swap_axes(Graph *graph, Node *node, int a, int b)
{
    AxisList order = last_axes(node, node->shape.rank);
    order.axis[a] = b;
    order.axis[b] = a;
    return graph_transpose(graph, node, &order);
}

Node *node_untransposed(Graph *graph, Node *node)
{
    int last = node->shape.rank - 1;
    const IndexMap *map = node->op == &VIEW && last > 0 ? map_of(node) : NULL;
    bool is_transposed = map && map->axis[last] != NO_AXIS && map->axis[last - 1] > map->axis[last];
    return is_transposed ? graph_swap_axes(graph, node, last - 1, last) : node;
}
