#include "pipeline/formula/builder.h"

#include "core/sizes.h"
#include "formats/views/slice.h"
#include "pipeline/formula/named_axes.h"
#include "pipeline/ops/ops.h"

/* With names, a short text could nest lists without end, or double them again and again. */
enum { DEEPEST_LIST = MAX_RANK, MOST_LISTED = 1 << 20 };

static bool require_shapes(Graph *graph, const Object *object)
{
    if (object->kind == OBJECT_NODE)
        return graph_require_shape(graph, object->node);
    for (int i = 0; object_is_sequence(object) && i < object->length; i++)
        if (!require_shapes(graph, &object->item[i]))
            return false;
    return true;
}

static Object call_function(Graph *graph, const Item *item, const Object *argument)
{
    Call call = {graph, &item->function, {{0}}};
    for (int i = 0; i < MOST_PARAMETERS; i++)
        call.argument[i].column = item->column;
    for (int i = 0; i < item->count; i++) {
        call.argument[item->parameter[i]] = argument[i];
        bool streams = item->function.streams && argument[i].kind == OBJECT_NODE;
        if (!streams && !require_shapes(graph, &argument[i]))
            return object_of(NULL);
    }
    bool is_idle = false;
    if (graph->rules.member && !call_drop_absent_axes(&call, &is_idle))
        return object_of(NULL);
    return is_idle ? call.argument[0] : item->function.build(&call);
}

static Object make_object(Graph *graph, const Item *item, const Object *part)
{
    Object object = item->object;
    if (object.kind == OBJECT_TEXT)
        return object;
    object.length = item->count;
    for (int i = 0; i < item->count; i++) {
        object.depth = (int)max64(object.depth, part[i].depth + 1);
        object.leaves += max64(part[i].leaves, 1);
    }
    if (object.depth > DEEPEST_LIST || object.leaves > MOST_LISTED)
        return object_of(graph_fail(graph, ERROR_USAGE,
                                    "lists nest at most %d deep, and hold at most %d items",
                                    DEEPEST_LIST, MOST_LISTED));
    object.item = arena_copy(&graph->arena, part, (size_t)item->count * sizeof *part, graph->error);
    return object.item ? object : object_of(NULL);
}

static Object evaluate(Graph *graph, const Item *item, const Object *argument,
                       const Object *variable)
{
    switch (item->kind) {
    case ITEM_NUMBER:
        return object_of(graph_number(graph, item->literal));
    case ITEM_BOOL:
        return object_of(graph_bool(graph, item->literal.real != 0));
    case ITEM_OBJECT:
        return make_object(graph, item, argument);
    case ITEM_LOAD:
        return variable[item->variable];
    default:
        return call_function(graph, item, argument);
    }
}

/* An array is unpacked along its first axis. */
static bool unpack_array(Graph *graph, Node *array, int count, Object *variable)
{
    if (!graph_require_shape(graph, array))
        return false;
    if (array->shape.rank == 0 || array->shape.dim[0] != count)
        return graph_fail(graph, ERROR_DATA, "%d names need as many rows, not shape %s", count,
                          shape_text(&array->shape).text);
    Slice row = {1, .item = {{SLICE_INDEX}}};
    for (int i = 0; i < count; i++) {
        IndexMap map;
        Shape shape;
        row.item->start = i;
        if (!slice_resolve(&row, &array->shape, &map, &shape, graph->error))
            return false;
        variable[i] = object_of(graph_view(graph, array, &map, &shape));
        if (!variable[i].node)
            return false;
    }
    return true;
}

static bool store(Graph *graph, const Item *item, const Object *value, Object *variable)
{
    if (item->count > 1 && value->kind == OBJECT_NODE)
        return unpack_array(graph, value->node, item->count, &variable[item->variable]);
    if (item->count > 1 && (!object_is_sequence(value) || value->length != item->count))
        return graph_fail(graph, ERROR_USAGE, "%d names need a tuple of as many values",
                          item->count);
    memcpy(&variable[item->variable], item->count > 1 ? value->item : value,
           (size_t)item->count * sizeof *value);
    return true;
}

/* Leaves any value of the script at the bottom of the stack. */
static bool run_items(Graph *graph, const Syntax *syntax, Object *variable, Object *stack)
{
    Object *top = stack;
    for (int i = 0; i < syntax_items(syntax); i++) {
        const Item *item = syntax_item(syntax, i);
        graph->column = item->column;
        if (item->kind == ITEM_STORE) {
            if (!store(graph, item, --top, variable))
                return false;
            continue;
        }
        top -= item->count;
        int start = (int)min64(item->column, item->count > 0 ? top->column : INT32_MAX);
        *top = evaluate(graph, item, top, variable);
        top->column = start;
        if (top++->kind == OBJECT_ABSENT)
            return false;
    }
    return true;
}

/* Other errors are of files or memory, and no place in the text explains them. */
static void point_at_error(Graph *graph)
{
    Error *error = graph->error;
    if (!graph->is_stale && !error->log[0] &&
        (error->kind == ERROR_USAGE || error->kind == ERROR_DATA))
        script_point_at(graph->rules.script, graph->column, error);
}

const Object *build_graph(Graph *graph, const Syntax *syntax, const Argument *argument,
                          int arguments)
{
    int variables = syntax_variables(syntax);
    Object *variable =
        graph_allocate(graph, (size_t)(variables + syntax_items(syntax) + 1) * sizeof *variable);
    for (int i = 0; variable && i < arguments; i++) {
        variable[i] = object_of(argument[i].source
                                    ? graph_operand(graph, argument[i].source)
                                    : graph_number(graph, literal_from_number(argument[i].number)));
        if (variable[i].kind == OBJECT_ABSENT)
            return NULL;
    }
    if (!variable || run_items(graph, syntax, variable, variable + variables))
        return variable;
    point_at_error(graph);
    return NULL;
}

Node *built_array(Graph *graph, const Object *value)
{
    Call call = {.graph = graph};
    graph->column = value->column;
    Node *node = call_array(&call, value);
    if (!node)
        point_at_error(graph);
    return node;
}
