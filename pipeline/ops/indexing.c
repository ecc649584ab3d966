/* Subscripts: basic slices, with at most one array among them; and the sizes of an array. */
#include "core/sizes.h"
#include "formats/views/slice.h"
#include "pipeline/ops/ops.h"

#include <inttypes.h>

#define AN_INDEX "a whole number; write // to divide, or int(0.5 * n)"

/* A subscript, with a whole axis in the place of any array. */
typedef struct {
    Slice slice;
    const Object *array;
    int array_item;
} Subscript;

static bool is_written_integer(const Object *object)
{
    Literal literal;
    return object_literal(object, &literal) && object->node->truth != TRUTH_BOOL;
}

static bool read_range(Call *call, const Object *slice, SliceItem *item)
{
    *item = (SliceItem){SLICE_RANGE, object_is_given(&slice->item[0]),
                        object_is_given(&slice->item[1]), .step = 1};
    for (const Object *bound = slice->item; bound < slice->item + slice->length; bound++)
        if (bound->kind == OBJECT_NODE && bound->node->inputs > 0 &&
            !object_literal(bound, &(Literal){0}))
            return call_expected(call, bound,
                                 "a bound that is known in advance, such as int(0.5 * n); to start "
                                 "where the data say, index with k + arange(n)");
    return call_integer(call, &slice->item[0], AN_INDEX, &item->start) &&
           call_integer(call, &slice->item[1], AN_INDEX, &item->stop) &&
           call_integer(call, &slice->item[2], AN_INDEX, &item->step) &&
           (item->step != 0 || call_expected(call, &slice->item[2], "a step other than 0"));
}

static bool read_item(Call *call, const Object *object, Subscript *subscript)
{
    SliceItem *item = &subscript->slice.item[subscript->slice.items++];
    *item = (SliceItem){SLICE_RANGE, .step = 1};
    if (object->kind == OBJECT_SLICE)
        return read_range(call, object, item);
    if (object->kind == OBJECT_NONE || object->kind == OBJECT_ELLIPSIS) {
        item->kind = object->kind == OBJECT_NONE ? SLICE_NEW_AXIS : SLICE_ELLIPSIS;
        return true;
    }
    if (is_written_integer(object)) {
        item->kind = SLICE_INDEX;
        return call_integer(call, object, AN_INDEX, &item->start);
    }
    if (subscript->array)
        return call_expected(call, object,
                             "only one array among the indexes; for pairs write ravel(x)[i * "
                             "x.shape[1] + j], and for all combinations x[i][:, j]");
    subscript->array = object;
    subscript->array_item = subscript->slice.items - 1;
    return true;
}

static bool read_subscript(Call *call, const Object *given, Subscript *subscript)
{
    const Object *item = given->kind == OBJECT_TUPLE ? given->item : given;
    int count = given->kind == OBJECT_TUPLE ? given->length : 1;
    int ellipses = 0;
    for (int i = 0; i < count; i++) {
        ellipses += item[i].kind == OBJECT_ELLIPSIS;
        if (ellipses > 1 || i == COUNT_OF(subscript->slice.item))
            return call_expected(call, &item[i], "at most one ..., and fewer axes");
        if (!read_item(call, &item[i], subscript))
            return false;
    }
    return true;
}

/* Where the array's axis lies after the slice, whose result has `rank` axes. */
static int place_of_array(const Subscript *subscript, int rank)
{
    const Slice *slice = &subscript->slice;
    int before = 0;
    int after = 0;
    bool follows_ellipsis = false;
    for (int i = 0; i < slice->items; i++) {
        SliceItemKind kind = slice->item[i].kind;
        follows_ellipsis |= kind == SLICE_ELLIPSIS && i < subscript->array_item;
        if (kind == SLICE_RANGE || kind == SLICE_NEW_AXIS)
            *(i < subscript->array_item ? &before : &after) += 1;
    }
    return follows_ellipsis ? rank - after : before;
}

/* NumPy counts integers as arrays too, and puts their axes first if anything lies between them. */
static bool has_indexes_apart(const Subscript *subscript)
{
    int runs = 0;
    bool in_run = false;
    for (int i = 0; i < subscript->slice.items; i++) {
        bool is_index = i == subscript->array_item || subscript->slice.item[i].kind == SLICE_INDEX;
        runs += is_index && !in_run;
        in_run = is_index;
    }
    return runs > 1;
}

static Node *take_array(Call *call, Node *x, const Subscript *subscript)
{
    Graph *graph = call->graph;
    int axis = place_of_array(subscript, x->shape.rank);
    const Object *given = subscript->array;
    Node *index =
        object_is_sequence(given) ? graph_list(call, given, DTYPE_NONE) : call_array(call, given);
    Node *taken = graph_take(graph, x, index, axis, true);
    if (!taken || !has_indexes_apart(subscript))
        return taken;
    int added = taken->shape.rank - x->shape.rank + 1;
    AxisList order = last_axes(taken, taken->shape.rank);
    for (int place = 0; place < axis + added; place++)
        order.axis[place] = place < added ? axis + place : place - added;
    return graph_transpose(graph, taken, &order);
}

static Object item_of_tuple(Call *call, const Object *tuple, const Subscript *subscript)
{
    IndexMap map;
    Shape shape;
    if (subscript->array || subscript->slice.items != 1 ||
        subscript->slice.item[0].kind > SLICE_INDEX)
        return object_of(graph_fail(call->graph, ERROR_USAGE, "a tuple takes one index or range"));
    if (!slice_resolve(&subscript->slice, &(Shape){1, {tuple->length}}, &map, &shape,
                       call->graph->error))
        return object_of(graph_fail(call->graph, ERROR_DATA, "the tuple has only %d item%s",
                                    tuple->length, tuple->length == 1 ? "" : "s"));
    if (shape.rank == 0)
        return tuple->item[map.offset[0]];
    Object *item = graph_allocate(call->graph, (size_t)shape.dim[0] * sizeof *item);
    for (int64_t i = 0; item && i < shape.dim[0]; i++)
        item[i] = tuple->item[map.offset[0] + i * map.step[0]];
    return (Object){item ? OBJECT_TUPLE : OBJECT_ABSENT, .length = (int)shape.dim[0], .item = item};
}

static Object build_subscript(Call *call)
{
    Subscript subscript = {0};
    if (!read_subscript(call, &call->argument[1], &subscript))
        return object_of(NULL);
    if (call->argument[0].kind == OBJECT_TUPLE)
        return item_of_tuple(call, &call->argument[0], &subscript);
    Node *x = call_array(call, &call->argument[0]);
    IndexMap map;
    Shape shape;
    if (!x || !slice_resolve(&subscript.slice, &x->shape, &map, &shape, call->graph->error))
        return object_of(NULL);
    x = graph_view(call->graph, x, &map, &shape);
    return object_of(x && subscript.array ? take_array(call, x, &subscript) : x);
}

static Object build_shape(Call *call)
{
    const Node *x = call_array(call, &call->argument[0]);
    Node *extent[MAX_RANK];
    for (int axis = 0; x && axis < x->shape.rank; axis++)
        extent[axis] = graph_integer(call->graph, x->shape.dim[axis]);
    return x ? object_of_tuple(call->graph, extent, x->shape.rank) : object_of(NULL);
}

enum { ELEMENTS, AXES };

static Object build_count(Call *call)
{
    const Node *x = call_array(call, &call->argument[0]);
    if (!x)
        return object_of(NULL);
    return object_of(graph_integer(
        call->graph, call->function->variant == AXES ? x->shape.rank : shape_elements(&x->shape)));
}

const Function INDEXING_FUNCTIONS[] = {
    {"[]", "x index", .build = build_subscript},
    {".shape", "x", .build = build_shape},
    {".size", "x", build_count, .variant = ELEMENTS},
    {".ndim", "x", build_count, .variant = AXES},
    {0},
};
