/* coord(): coordinates, and the parts of dates, as arrays. They are read as the graph is built. */
#include "formats/cf/named_auxiliary.h"
#include "formats/metadata/coordinate_scan.h"
#include "pipeline/ops/coordinate.h"

#include <math.h>
#include <string.h>

/* An integer or a float, by the type of all. */
typedef union {
    int64_t integer;
    double real;
} Word;

typedef struct {
    Word *word;
    int64_t done;
    DType dtype; /* the first file's, while that holds them all; or else float64 */
    bool is_degrees;
} Gathering;

static void make_real(Gathering *self)
{
    for (int64_t i = 0; !dtype_is_float(self->dtype) && i < self->done; i++)
        self->word[i].real = (double)self->word[i].integer;
    self->dtype = DTYPE_FLOAT64;
}

static bool gather(void *context, const Coordinates *coordinates, const long double *values,
                   int64_t count, Error *error)
{
    Gathering *self = context;
    if (coordinates->traits.is_text)
        return fail(error, ERROR_DATA, "the coordinates of %s are texts",
                    coordinates->dimension->name);
    self->is_degrees = units_are_degrees(&coordinates->units);
    if (self->done == 0)
        self->dtype = coordinates->traits.dtype;
    for (int64_t i = 0; i < count; i++, self->done++) {
        long double value = values[i];
        if (!coordinate_cast(value, self->dtype, &(Number){0}) ||
            (!dtype_is_float(self->dtype) && value > INT64_MAX))
            make_real(self);
        self->word[self->done] =
            dtype_is_float(self->dtype) ? (Word){.real = (double)value} : (Word){llrintl(value)};
    }
    return true;
}

typedef struct {
    const Node *array;
    const char *name; /* as it was written */
    uint32_t along;   /* a bit for each of the array's axes that it lies along */
    DType dtype;      /* that the words are to be cast to */
    const Word *word;
    bool is_degrees;
} Listed;

static DType type_of_words(const Listed *listed)
{
    return dtype_is_float(listed->dtype) ? DTYPE_FLOAT64 : DTYPE_INT64;
}

static Source *open_source(Planner *planner, Node *node)
{
    const Listed *listed = node->parameters;
    return held_source_open(planner->graph, listed->name, type_of_words(listed), &node->shape,
                            listed->word);
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Listed *listed = node->parameters;
    for (int axis = 0; axis < listed->array->shape.rank; axis++)
        axes->axis[axes->rank++] =
            listed->along >> axis & 1 ? listed->array->axis[axis] : (Axis){.extent = 1};
    node->label = listed->name;
    return true;
}

static bool equal(const void *first, const void *second)
{
    const Listed *a = first;
    const Listed *b = second;
    return a->array == b->array && strcmp(a->name, b->name) == 0;
}

static const Op OP = {"coordinate", infer, .equal = equal, .open_source = open_source};

static bool read_dimension(Graph *graph, CoordinateName name, Listed *listed)
{
    const Dimension *dimension = name.part != PART_COUNT || name.dates
                                     ? node_dates(graph, listed->array, name)
                                     : node_coordinates(graph, listed->array, name.axis);
    Word *word =
        dimension ? graph_allocate_words(graph, dimension->name, dimension->taken.count) : NULL;
    if (!(listed->word = word))
        return false;
    listed->along = 1U << name.axis;
    listed->dtype = DTYPE_INT64;
    if (name.part != PART_COUNT)
        return dates_number(graph, dimension, name.part, false, &word->integer, &(TimeScale){0});
    Gathering gathering = {word, .dtype = DTYPE_FLOAT64};
    bool read = coordinates_scan(dimension, memory_ceiling(graph->rules.settings), gather,
                                 &gathering, graph->error);
    listed->dtype = gathering.dtype;
    listed->is_degrees = gathering.is_degrees;
    return read;
}

static double *make_room(void *graph, int64_t count)
{
    return graph_allocate_words(graph, "the coordinate", count);
}

/* Leaves the words NULL if it is none, or a dimension's own. */
static bool read_auxiliary(Graph *graph, Listed *listed)
{
    Axes axes;
    int axis;
    node_axes(listed->array, &axes);
    if (axes_look_up(&axes, listed->name, (int)strcspn(listed->name, "."), &axis, &(Error){0}))
        return true;
    NamedAuxiliary found = {make_room, .context = graph};
    bool read = cf_read_auxiliary(&axes, listed->name, &found, graph->error);
    *listed = (Listed){
        listed->array,   listed->name, found.along, found.dtype, (const Word *)found.values,
        found.is_degrees};
    return read;
}

static Node *add_coordinate(Call *call, const Object *text, Listed *listed)
{
    Graph *graph = call->graph;
    for (int i = 0; i < graph->nodes; i++)
        if (graph->node[i]->op == &OP && equal(graph->node[i]->parameters, listed))
            return graph->node[i];
    CoordinateName name = {0};
    bool read = read_auxiliary(graph, listed) &&
                (listed->word || (call_coordinate_name(call, text, listed->array, &name) &&
                                  read_dimension(graph, name, listed)));
    return read ? graph_add(graph, &OP, NULL, 0, listed, sizeof *listed) : NULL;
}

static Object build_coord(Call *call)
{
    Graph *graph = call->graph;
    const Object *text = &call->argument[1];
    const Node *array = call_array(call, &call->argument[0]);
    if (!array ||
        (text->kind != OBJECT_TEXT &&
         !call_expected(call, text, "a coordinate's name, such as \"lat\" or \"time.month\"")))
        return object_of(NULL);
    char *name = graph_allocate(graph, (size_t)text->length + 1);
    if (name)
        memcpy(name, text->text, (size_t)text->length);
    Node *node = name ? add_coordinate(call, text, &(Listed){array, .name = name}) : NULL;
    const Listed *listed = node ? node->parameters : NULL;
    if (node && listed->dtype != type_of_words(listed))
        node = graph_cast(graph, node, listed->dtype);
    if (node)
        node->is_degrees = listed->is_degrees;
    return object_of(node);
}

const Function COORDINATE_FUNCTIONS[] = {
    {"coord", "x name", .build = build_coord},
    {0},
};
