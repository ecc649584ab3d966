#include "pipeline/ops/filter_arguments.h"

#include "core/element.h"
#include "core/sizes.h"
#include "pipeline/graph/indexes.h"
#include "pipeline/graph/planner.h"

#include <inttypes.h>
#include <stdlib.h>

const Object *filter_call_item(const FilterCall *self, const char *name, int i)
{
    const Object *given = call_argument(self->call, name);
    if (!object_is_sequence(given))
        return given;
    if (given->length == self->axes.count)
        return &given->item[i];
    self->call->graph->column = given->column;
    return graph_fail(self->call->graph, ERROR_DATA,
                      "%s has %d item%s, but the filter is along %d of the axes of shape %s", name,
                      given->length, given->length == 1 ? "" : "s", self->axes.count,
                      shape_text(&self->x->shape).text);
}

static bool read_modes(FilterCall *self)
{
    static const char *const WORDS[] = {"reflect",   "mirror",        "nearest",
                                        "wrap",      "constant",      "grid-mirror",
                                        "grid-wrap", "grid-constant", NULL};
    static const int MODES[] = {EDGE_REFLECT,  EDGE_MIRROR,  EDGE_NEAREST, EDGE_WRAP,
                                EDGE_CONSTANT, EDGE_REFLECT, EDGE_WRAP,    EDGE_CONSTANT};
    for (int i = 0; i < self->axes.count; i++) {
        const Object *given = filter_call_item(self, "mode", i);
        int word = 0;
        if (!given || !call_word(self->call, given, WORDS, &word))
            return false;
        self->filter.window[self->axes.axis[i]].mode = MODES[word];
    }
    return true;
}

bool filter_call_begin(FilterCall *self, Call *call, FilterKind kind)
{
    Node *x = call_array(call, &call->argument[0]);
    if (!x)
        return false;
    *self = (FilterCall){call, x, last_axes(x, x->shape.rank), filter_begin(kind, x)};
    if (strstr(call->function->parameters, "axis=")) {
        self->axes = (AxisList){1, {-1}};
        if (!call_axis(call, call_argument(call, "axis"), x, 0, self->axes.axis))
            return false;
    } else if (!call_axes(call, call_argument(call, "axes"), x, 0, &self->axes)) {
        return false;
    }
    const Object *constant = call_argument(call, "cval");
    Literal literal = {0};
    if (object_is_given(constant) && (!object_literal(constant, &literal) || literal.is_complex))
        return call_expected(call, constant, "a real number that is known in advance");
    self->filter.constant = literal.real;
    return read_modes(self);
}

bool filter_call_place(FilterCall *self, int i, int64_t size, bool reverses)
{
    Graph *graph = self->call->graph;
    const Object *given = filter_call_item(self, "origin", i);
    int64_t origin = 0;
    if (!given || !call_integer(self->call, given, "a whole number", &origin))
        return false;
    if (size < 1 || size > MOST_FILTER_TAPS)
        return graph_fail(graph, ERROR_DATA,
                          "a window has from 1 to %" PRId64 " elements, not %" PRId64,
                          MOST_FILTER_TAPS, size);
    int64_t before = size / 2 + origin;
    if (before < 0 || before >= size) {
        graph->column = given->column;
        return graph_fail(graph, ERROR_DATA,
                          "the origin of a window of %" PRId64 " lies from %" PRId64 " to %" PRId64,
                          size, -(size / 2), (size - 1) / 2);
    }
    Window *window = &self->filter.window[self->axes.axis[i]];
    window->size = size;
    window->first = reverses ? before - (size - 1) : -before;
    return true;
}

bool filter_call_sizes(FilterCall *self)
{
    for (int i = 0; i < self->axes.count; i++) {
        const Object *given = filter_call_item(self, "size", i);
        int64_t size = 3;
        if (!given || !call_integer(self->call, given, "a whole number of elements", &size) ||
            !filter_call_place(self, i, size, false))
            return false;
    }
    return true;
}

double *filter_call_allocate(const FilterCall *self, int64_t count)
{
    return (double *)graph_allocate_indexes(self->call->graph, &(Node){.label = "the window"},
                                            count);
}

static bool check_weights(FilterCall *self, const char *name, const Node *node, bool reverses)
{
    Graph *graph = self->call->graph;
    if (node->shape.rank != self->axes.count)
        return graph_fail(graph, ERROR_DATA,
                          "%s must have an axis for each of the %d that are filtered, not shape %s",
                          name, self->axes.count, shape_text(&node->shape).text);
    for (int i = 0; i < self->axes.count; i++) {
        /* SciPy would pair the weights' axes with these in rising order, whatever is written. */
        if (i > 0 && self->axes.axis[i] < self->axes.axis[i - 1])
            return call_expected(self->call, call_argument(self->call, "axes"),
                                 "the axes in the array's order");
        if (!filter_call_place(self, i, node->shape.dim[i], reverses))
            return false;
    }
    return true;
}

bool filter_call_weights(FilterCall *self, const char *name, bool reverses, Weights *weights)
{
    Graph *graph = self->call->graph;
    Node *node = call_array(self->call, call_argument(self->call, name));
    if (!node || !graph_require_shape(graph, node) || !check_weights(self, name, node, reverses))
        return false;
    DType dtype;
    char *data = graph_compute(graph, node, &dtype);
    if (!data)
        return false;
    int64_t count = shape_elements(&node->shape);
    bool is_complex = dtype_is_complex(dtype);
    double *values = filter_call_allocate(self, is_complex ? 2 * count : count);
    *weights = (Weights){count, values, values && is_complex ? values + count : NULL};
    for (int64_t i = 0; values && i < count; i++) {
        const char *element = data + (reverses ? count - 1 - i : i) * dtype_size(dtype);
        values[i] = (double)element_value(element, dtype_part(dtype));
        if (is_complex)
            values[count + i] =
                (double)element_value(element + dtype_size(dtype) / 2, dtype_part(dtype));
    }
    free(data);
    return values != NULL;
}
