#include "core/sizes.h"
#include "pipeline/ops/ops.h"

#include <inttypes.h>

/* Longer than any axis, yet safe to compute with. */
#define FAR_INDEX 0x1p61

const Object *call_argument(const Call *call, const char *name)
{
    static const Object ABSENT = {0};
    const Object *argument = call->argument;
    for (const char *next = call->function->parameters; *(next += strspn(next, "=* "));
         argument++) {
        size_t length = strcspn(next, "= ");
        if (length == strlen(name) && strncmp(next, name, length) == 0)
            return argument;
        next += length;
    }
    return &ABSENT;
}

Object object_of(Node *node)
{
    return (Object){node ? OBJECT_NODE : OBJECT_ABSENT, .node = node};
}

Object object_of_tuple(Graph *graph, Node *const *node, int count)
{
    for (int i = 0; i < count; i++)
        if (!node[i])
            return object_of(NULL);
    Object *item = graph_allocate(graph, (size_t)count * sizeof *item);
    for (int i = 0; item && i < count; i++)
        item[i] = (Object){OBJECT_NODE, graph->column, .node = node[i]};
    return (Object){item ? OBJECT_TUPLE : OBJECT_ABSENT, .length = count, .item = item};
}

bool object_is_given(const Object *object)
{
    return object->kind != OBJECT_ABSENT && object->kind != OBJECT_NONE;
}

bool object_is_sequence(const Object *object)
{
    return object->kind == OBJECT_LIST || object->kind == OBJECT_TUPLE;
}

bool object_literal(const Object *object, Literal *literal)
{
    const Node *node = object->kind == OBJECT_NODE ? object->node : NULL;
    const Term *term = node ? node_term(node) : NULL;
    if (term && term->kind == TERM_CAST && term->dtype == DTYPE_BOOL)
        term = node_term(node->input[0]);
    if (!term || term->kind != TERM_NUMBER)
        return false;
    *literal = term->literal;
    if (node->truth == TRUTH_BOOL)
        *literal = literal_from_number(number_from_int(literal->real != 0));
    return true;
}

bool call_expected(Call *call, const Object *object, const char *what)
{
    call->graph->column = object->column;
    return graph_fail(call->graph, ERROR_USAGE, "expected %s", what);
}

Node *call_array(Call *call, const Object *object)
{
    if (object->kind == OBJECT_NODE)
        return object->node;
    if (object->kind == OBJECT_LIST)
        return graph_list(call, object, DTYPE_NONE);
    call_expected(call, object,
                  object->kind == OBJECT_TUPLE ? "a value, not a tuple; index it, or unpack it as "
                                                 "in v, i = top_k(x, 5). A list is written "
                                                 "[1, 2], and a decimal point is a dot"
                                               : "an array or a number");
    return NULL;
}

bool call_real(Call *call, const Object *object, const char *what, double *value)
{
    Literal literal;
    if (!object_is_given(object))
        return true;
    if (!object_literal(object, &literal) || literal.is_complex || !isfinite(literal.real))
        return call_expected(call, object, what);
    *value = literal.real;
    return true;
}

bool call_integer(Call *call, const Object *object, const char *what, int64_t *value)
{
    Literal literal;
    if (!object_is_given(object))
        return true;
    if (!object_literal(object, &literal) || literal.is_float)
        return call_expected(call, object, what);
    *value = fabs(literal.real) < FAR_INDEX ? (int64_t)literal.integer.low
                                            : (int64_t)copysign(FAR_INDEX, literal.real);
    return true;
}

bool call_flag(Call *call, const Object *object, bool *value)
{
    int64_t number = *value;
    bool read = call_integer(call, object, "True or False", &number);
    *value = number != 0;
    return read;
}

/* The items of a sequence, or the object alone. */
static bool list_items(Call *call, const Object *object, const Object **item, int *count)
{
    *item = object_is_sequence(object) ? object->item : object;
    *count = object_is_sequence(object) ? object->length : 1;
    return *count <= MAX_RANK || call_expected(call, object, "fewer axes");
}

bool call_integers(Call *call, const Object *object, const char *what, Shape *values)
{
    const Object *item;
    if (!object_is_given(object))
        return true;
    if (!list_items(call, object, &item, &values->rank))
        return false;
    for (int i = 0; i < values->rank; i++)
        if (object_is_given(&item[i]) ? !call_integer(call, &item[i], what, &values->dim[i])
                                      : !call_expected(call, &item[i], what))
            return false;
    return true;
}

bool call_word(Call *call, const Object *object, const char *const *words, int *number)
{
    if (!object_is_given(object))
        return true;
    Text choices = {0};
    for (int i = 0; words[i]; i++) {
        if (object->kind == OBJECT_TEXT && strlen(words[i]) == (size_t)object->length &&
            strncmp(words[i], object->text, (size_t)object->length) == 0) {
            *number = i;
            text_free(&choices);
            return true;
        }
        text_printf(&choices, "%s\"%s\"", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    call_expected(call, object, text_string(&choices));
    text_free(&choices);
    return false;
}

bool call_lacks_axis(Call *call, const Node *array, int64_t number)
{
    if (call->graph->rules.member)
        call->graph->rules.member->lacks_axis = true;
    return graph_fail(call->graph, ERROR_DATA, "there is no axis %" PRId64 " in shape %s", number,
                      shape_text(&array->shape).text);
}

bool call_axis(Call *call, const Object *object, const Node *array, int added, int *axis)
{
    if (object->kind == OBJECT_TEXT) {
        Axes axes;
        node_axes(array, &axes);
        return axes_look_up(&axes, object->text, object->length, axis, call->graph->error);
    }
    int64_t number = *axis;
    int rank = array->shape.rank + added;
    if (!call_integer(call, object, "an axis such as 0, -1, \"time\" or (0, 2)", &number))
        return false;
    if (number < -rank || number >= rank)
        return call_lacks_axis(call, array, number);
    *axis = (int)number + (number < 0 ? rank : 0);
    return true;
}

bool call_any_axes(Call *call, const Object *object, const Node *array, int added, AxisList *axes)
{
    const Object *item;
    if (!object_is_given(object))
        return true;
    if (!list_items(call, object, &item, &axes->count))
        return false;
    for (int i = 0; i < axes->count; i++) {
        axes->axis[i] = 0;
        if (!object_is_given(&item[i]))
            return call_expected(call, &item[i], "an axis");
        if (!call_axis(call, &item[i], array, added, &axes->axis[i]))
            return false;
    }
    return true;
}

int axis_list_repeat(const AxisList *axes)
{
    for (int i = 0; i < axes->count; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (axes->axis[earlier] == axes->axis[i])
                return axes->axis[i];
    return -1;
}

bool call_axes(Call *call, const Object *object, const Node *array, int added, AxisList *axes)
{
    if (!call_any_axes(call, object, array, added, axes))
        return false;
    int repeat = object_is_given(object) ? axis_list_repeat(axes) : -1;
    return repeat < 0 || graph_fail(call->graph, ERROR_DATA, "axis %d is given twice", repeat);
}

AxisList last_axes(const Node *array, int count)
{
    AxisList axes = {count, {0}};
    for (int i = 0; i < count; i++)
        axes.axis[i] = array->shape.rank - count + i;
    return axes;
}

uint32_t axis_list_mask(const AxisList *axes)
{
    uint32_t mask = 0;
    for (int i = 0; i < axes->count; i++)
        mask |= 1U << axes->axis[i];
    return mask;
}
