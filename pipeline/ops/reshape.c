/* Reshaping. Splitting an axis is a view, so the only new operation merges two axes into one. */
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/ops/ops.h"

#include <inttypes.h>

typedef struct {
    Source base;
    Source *whole;
    int axis; /* the first of the two */
} MergedSource;

/* Reads rows of the two axes, or a part of one row. `to` is along the merged box's axes. */
static bool read_rows(const MergedSource *self, const Box *box, const Box *rows,
                      const Destination *to, Error *error)
{
    Box own = {.size.rank = box->size.rank + 1};
    Destination split = {to->first, {0}};
    for (int axis = 0; axis < own.size.rank; axis++) {
        int merged = axis - (axis > self->axis);
        bool is_split = merged == self->axis;
        own.start[axis] = is_split ? rows->start[axis - merged] : box->start[merged];
        own.size.dim[axis] = is_split ? rows->size.dim[axis - merged] : box->size.dim[merged];
        split.stride[axis] = to->stride[merged] * (axis == self->axis ? rows->size.dim[1] : 1);
    }
    IndexMap map = source_storage_map(self->whole);
    return mapped_read(self->whole, &map, &own, &split, error);
}

static bool merged_read(Source *source, Box *box, void *data, Error *error)
{
    const MergedSource *self = (const MergedSource *)source;
    int64_t width = source_shape(self->whole).dim[self->axis + 1];
    Destination to = dense_destination(data, &box->size);
    int64_t end = box->start[self->axis] + box->size.dim[self->axis];
    for (int64_t at = box->start[self->axis]; at < end;) {
        int64_t columns = min64(width - at % width, end - at);
        Box rows = {{at / width, at % width},
                    {2, {columns == width ? (end - at) / width : 1, columns}}};
        if (!read_rows(self, box, &rows, &to, error))
            return false;
        at += shape_elements(&rows.size);
        to.first += shape_elements(&rows.size) * to.stride[self->axis] * dtype_size(source->dtype);
    }
    return true;
}

static void merged_expect(Source *source, const Box *box)
{
    const MergedSource *self = (const MergedSource *)source;
    Box rows = {.size = source_shape(self->whole)};
    for (int axis = 0; axis < box->size.rank; axis++) {
        rows.start[axis + (axis > self->axis)] = box->start[axis];
        rows.size.dim[axis + (axis > self->axis)] = box->size.dim[axis];
    }
    int64_t width = rows.size.dim[self->axis + 1];
    int64_t end = divide_up(rows.start[self->axis] + rows.size.dim[self->axis], width);
    rows.start[self->axis] /= width;
    rows.size.dim[self->axis] = end - rows.start[self->axis];
    source_expect(self->whole, &rows);
}

/* Only if each row of the two axes starts one step after the end of the row before. */
static bool merged_place(const Source *source, Placement *placement)
{
    const MergedSource *self = (const MergedSource *)source;
    Placement whole;
    if (!source_place(self->whole, &whole))
        return false;
    Shape shape = source_shape(self->whole);
    int64_t width = shape.dim[self->axis + 1];
    int64_t down = whole.stride[source_stored_axis(self->whole, self->axis)];
    *placement = whole;
    for (int axis = 0; axis < source->shape.rank; axis++)
        placement->stride[axis] =
            whole.stride[source_stored_axis(self->whole, axis + (axis >= self->axis))];
    int64_t *across = &placement->stride[self->axis];
    *across = width == 1 ? down : *across;
    return shape.dim[self->axis] == 1 || down == width * *across;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    int axis = *(const int *)node->parameters;
    const Node *input = node->input[0];
    node->truth = input->truth;
    node->meaning.keeps = KEEPS_QUANTITY;
    node->label = input->label;
    node_axes(input, axes);
    axes->axis[axis] = (Axis){.extent = input->shape.dim[axis] * input->shape.dim[axis + 1]};
    axis_reshape(&axes->axis[axis], &input->axis[axis]);
    axis_reshape(&axes->axis[axis], &input->axis[axis + 1]);
    axes_fold(axes, 1U << (axis + 1), false);
    return true;
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {.read = merged_read,
                                  .finish = rearranged_finish,
                                  .expect = merged_expect,
                                  .place = merged_place};
    Source *whole = planner_input(planner, node->input[0]);
    MergedSource *self = whole ? graph_allocate(planner->graph, sizeof *self) : NULL;
    if (!self || !rearranged_source_init(planner->graph, &self->base, &node->shape, &whole, 1))
        return NULL;
    self->base.ops = &OPS;
    self->whole = whole;
    int axis = self->axis = *(const int *)node->parameters;
    for (int later = axis; later < node->shape.rank; later++)
        self->base.pitch[later] = self->base.pitch[later + 1];
    Shape *chunks = &self->base.storage.chunks;
    if (chunks->rank == 0)
        return &self->base;
    /* Only whole rows of chunks lie side by side along the merged axis. */
    chunks->dim[axis] *= max64(node->input[0]->shape.dim[axis + 1], 1);
    for (int later = axis + 1; later + 1 < chunks->rank; later++)
        chunks->dim[later] = chunks->dim[later + 1];
    chunks->rank--;
    return &self->base;
}

/* Merges an axis with the next until the extents up to it multiply to the same as some first
 * extents of `shape`. On the way to 2x3x4, 6x4 stays as it is, and 4x6 becomes 24. */
static Node *merge_runs(Graph *graph, Node *node, const Shape *shape)
{
    static const Op OP = {"reshape", infer, .open_source = open_source};
    int64_t covered = 1;
    int64_t wanted = 1;
    for (int axis = 0, own = 0; node && axis < node->shape.rank;) {
        while (wanted < covered * node->shape.dim[axis])
            wanted *= shape->dim[own++];
        if (wanted == covered * node->shape.dim[axis])
            covered *= node->shape.dim[axis++];
        else
            node = graph_add(graph, &OP, &node, 1, &axis, sizeof axis);
    }
    return node;
}

/* Every axis of the node is now the product of some of `shape`. */
static Node *split_runs(Graph *graph, Node *node, const Shape *shape)
{
    IndexMap map = {.source_rank = node->shape.rank};
    int axis = 0;
    int64_t rest = 1; /* of the present axis */
    for (int own = 0; own < shape->rank; own++) {
        bool is_kept = rest == 1 && axis < node->shape.rank && node->shape.dim[axis] == 1;
        if (shape->dim[own] == 1) {
            index_map_add_axis(&map, is_kept ? axis++ : NO_AXIS, 1);
            continue;
        }
        while (rest == 1)
            rest = node->shape.dim[axis++];
        rest /= shape->dim[own];
        index_map_add_axis(&map, axis - 1, rest);
    }
    return graph_view(graph, node, &map, shape);
}

/* No element is ever looked up, so any map of the right ranks will do. */
static Node *reshape_empty(Graph *graph, Node *node, const Shape *shape)
{
    IndexMap map = {.source_rank = node->shape.rank};
    while (map.rank < shape->rank)
        index_map_add_axis(&map, NO_AXIS, 0);
    return graph_view(graph, node, &map, shape);
}

Node *graph_reshape(Graph *graph, Node *node, const Shape *shape)
{
    if (!node || shape_equal(shape, &node->shape))
        return node;
    if (shape_elements(shape) == 0)
        return reshape_empty(graph, node, shape);
    node = merge_runs(graph, node, shape);
    return node ? split_runs(graph, node, shape) : NULL;
}

Node *graph_ravel(Graph *graph, Node *node)
{
    return node ? graph_reshape(graph, node, &(Shape){1, {shape_elements(&node->shape)}}) : NULL;
}

/* Works out an extent of -1. */
static bool complete_shape(Graph *graph, const Node *x, Shape *shape)
{
    Shape known = *shape;
    int unknown = NO_AXIS;
    bool is_valid = true;
    for (int axis = 0; axis < shape->rank; axis++) {
        is_valid &= shape->dim[axis] >= (unknown == NO_AXIS ? -1 : 0);
        unknown = shape->dim[axis] < 0 ? axis : unknown;
        known.dim[axis] = shape->dim[axis] < 0 ? 1 : shape->dim[axis];
    }
    if (!is_valid)
        return graph_fail(graph, ERROR_USAGE, "a shape has no negative extent but one -1");
    if (!shape_check(&known, "the result", graph->error))
        return false;
    int64_t elements = shape_elements(&x->shape);
    int64_t given = shape_elements(&known);
    if (unknown == NO_AXIS ? given != elements : given == 0 || elements % given != 0)
        return graph_fail(graph, ERROR_DATA,
                          "shape %s has %" PRId64 " elements, which do not make shape %s",
                          shape_text(&x->shape).text, elements, shape_list_text(shape).text);
    if (unknown != NO_AXIS)
        shape->dim[unknown] = elements / given;
    return true;
}

static Object build_reshape(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    Shape shape = {0};
    bool read = x && call_integers(call, &call->argument[1], "a shape such as (-1, 8)", &shape) &&
                complete_shape(call->graph, x, &shape);
    return object_of(read ? graph_reshape(call->graph, x, &shape) : NULL);
}

static Object build_ravel(Call *call)
{
    return object_of(graph_ravel(call->graph, call_array(call, &call->argument[0])));
}

const Function RESHAPE_FUNCTIONS[] = {
    {"reshape", "x shape", .build = build_reshape},
    {"ravel", "x", .build = build_ravel},
    {0},
};
