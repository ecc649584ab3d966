/* Arrays that a formula makes itself: ranges, windows and lists. They are computed as they are
 * read, in NumPy's steps. */
#include "core/sizes.h"
#include "pipeline/ops/ops.h"

enum { RANGE, SPACED, HANNING, HAMMING, BLACKMAN, LISTED };

/* An integer or a float, by the sequence's type. */
typedef union {
    int64_t integer;
    double real;
} Element;

typedef struct {
    int kind;
    DType dtype; /* int64 or float64 */
    int64_t count;
    Element first, step, last;
    const Element *listed;
} Sequence;

typedef struct {
    Source base;
    const Sequence *sequence;
} SequenceSource;

static double window_at(const Sequence *self, int64_t index)
{
    if (self->count == 1)
        return 1;
    double span = (double)(self->count - 1);
    double place = 2 * (double)index - span;
    double wave = cos(M_PI * place / span);
    if (self->kind == BLACKMAN)
        return 0.42 + 0.5 * wave + 0.08 * cos(2 * M_PI * place / span);
    return self->kind == HANNING ? 0.5 + 0.5 * wave : 0.54 + 0.46 * wave;
}

static Element element_at(const Sequence *self, int64_t index)
{
    if (self->kind == LISTED)
        return self->listed[index];
    if (self->kind > SPACED)
        return (Element){.real = window_at(self, index)};
    if (self->dtype == DTYPE_INT64)
        return (Element){self->first.integer + index * self->step.integer};
    if (self->kind == SPACED && index > 0 && index == self->count - 1)
        return self->last;
    return (Element){.real = (double)index * self->step.real + self->first.real};
}

static bool sequence_read(Source *source, Box *box, void *data, Error *error)
{
    (void)error;
    for (int64_t i = 0; i < box->size.dim[0]; i++) {
        Element element = element_at(((SequenceSource *)source)->sequence, box->start[0] + i);
        memcpy((char *)data + i * (int64_t)sizeof element, &element, sizeof element);
    }
    return true;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    axes->axis[axes->rank++] = (Axis){.extent = ((const Sequence *)node->parameters)->count};
    return true;
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {.read = sequence_read};
    static const char *const LABELS[] = {"arange",  "linspace", "hanning",
                                         "hamming", "blackman", "a list"};
    SequenceSource *self = graph_allocate(planner->graph, sizeof *self);
    if (!self)
        return NULL;
    const Sequence *sequence = self->sequence = node->parameters;
    self->base = (Source){&OPS, LABELS[sequence->kind], sequence->dtype, .shape = node->shape};
    return &self->base;
}

static Node *add_sequence(Graph *graph, const Sequence *sequence)
{
    static const Op OP = {"sequence", infer, .open_source = open_source};
    return graph_add(graph, &OP, NULL, 0, sequence, sizeof *sequence);
}

/* Whether an element of a sequence can hold it. */
static bool is_plain(const Object *object, Literal *literal)
{
    return object_literal(object, literal) && !literal->is_complex &&
           (literal->is_float || literal->integer.high == -(int64_t)(literal->integer.low >> 63));
}

static Node *cast_if_asked(Graph *graph, Node *node, DType dtype)
{
    return node && dtype != DTYPE_NONE ? graph_cast(graph, node, dtype) : node;
}

Node *graph_list(Call *call, const Object *list, DType dtype)
{
    Graph *graph = call->graph;
    size_t count = (size_t)list->length;
    Literal literal;
    bool are_plain = true;
    bool are_bools = count > 0;
    bool has_floats = count == 0;
    for (const Object *item = list->item; are_plain && item < list->item + count; item++) {
        are_plain = is_plain(item, &literal);
        are_bools &= are_plain && item->node->truth == TRUTH_BOOL;
        has_floats |= are_plain && literal.is_float;
    }
    if (!are_plain) {
        Node **node = graph_allocate(graph, count * sizeof(Node *));
        for (size_t i = 0; node && i < count; i++) {
            const Object *item = &list->item[i];
            node[i] = object_is_sequence(item)
                          ? graph_list(call, item, dtype)
                          : cast_if_asked(graph, call_array(call, item), dtype);
            if (!node[i])
                return NULL;
        }
        return node ? graph_stack(graph, node, list->length, 0) : NULL;
    }
    Element *listed = graph_allocate(graph, count * sizeof *listed);
    for (size_t i = 0; listed && i < count && is_plain(&list->item[i], &literal); i++)
        listed[i] =
            has_floats ? (Element){.real = literal.real} : (Element){(int64_t)literal.integer.low};
    Sequence sequence = {LISTED, has_floats ? DTYPE_FLOAT64 : DTYPE_INT64, list->length,
                         .listed = listed};
    Node *node = listed ? add_sequence(graph, &sequence) : NULL;
    return cast_if_asked(graph, are_bools ? graph_cast(graph, node, DTYPE_BOOL) : node, dtype);
}

static bool read_integer_range(Call *call, const Object *const *bound, Sequence *range)
{
    int64_t value[] = {0, 0, 1};
    for (int i = 0; i < 3; i++) {
        double real = 0;
        if (!call_real(call, bound[i], "a number", &real) ||
            !call_integer(call, bound[i], "a number", &value[i]) ||
            (fabs(real) >= 0x1p61 && !call_expected(call, bound[i], "a number under 2**61")))
            return false;
    }
    int64_t span = value[2] < 0 ? value[0] - value[1] : value[1] - value[0];
    int64_t step = max64(value[2], -value[2]);
    *range = (Sequence){RANGE,
                        DTYPE_INT64,
                        step ? divide_up(max64(span, 0), step) : -1,
                        {value[0]},
                        .step = {value[2]}};
    return true;
}

static bool read_real_range(Call *call, const Object *const *bound, Sequence *range)
{
    double value[] = {0, 0, 1};
    for (int i = 0; i < 3; i++)
        if (!call_real(call, bound[i], "a number", &value[i]))
            return false;
    double count = value[2] == 0 ? -1 : fmax(ceil((value[1] - value[0]) / value[2]), 0);
    *range = (Sequence){RANGE,
                        DTYPE_FLOAT64,
                        (int64_t)fmin(count, 0x1p61),
                        {.real = value[0]},
                        .step = {.real = value[0] + value[2] - value[0]}};
    return true;
}

static Object build_arange(Call *call)
{
    const Object *given = call->argument;
    bool has_start = object_is_given(&given[1]);
    const Object *bound[] = {&given[!has_start], &given[has_start], &given[2]};
    bool has_floats = false;
    for (int i = 0; i < 3; i++) {
        Literal literal;
        has_floats |= object_literal(bound[i], &literal) && literal.is_float;
    }
    Sequence range;
    bool read = (has_floats ? read_real_range : read_integer_range)(call, bound, &range) &&
                (range.count >= 0 || call_expected(call, bound[2], "a step other than 0"));
    return object_of(read ? add_sequence(call->graph, &range) : NULL);
}

static bool read_count(Call *call, const Object *object, int64_t *count)
{
    return call_integer(call, object, "a count", count) &&
           (*count >= 0 || call_expected(call, object, "a count"));
}

static Object build_linspace(Call *call)
{
    Sequence spaced = {SPACED, DTYPE_FLOAT64, .count = 50};
    bool has_end = true;
    if (!call_real(call, &call->argument[0], "a number", &spaced.first.real) ||
        !call_real(call, &call->argument[1], "a number", &spaced.last.real) ||
        !read_count(call, &call->argument[2], &spaced.count) ||
        !call_flag(call, &call->argument[3], &has_end))
        return object_of(NULL);
    spaced.kind = has_end ? SPACED : RANGE;
    spaced.step.real =
        (spaced.last.real - spaced.first.real) / (double)max64(spaced.count - has_end, 1);
    return object_of(add_sequence(call->graph, &spaced));
}

static Object build_window(Call *call)
{
    Sequence window = {call->function->variant, .dtype = DTYPE_FLOAT64};
    bool read = read_count(call, &call->argument[0], &window.count);
    return object_of(read ? add_sequence(call->graph, &window) : NULL);
}

const Function SEQUENCE_FUNCTIONS[] = {
    {"arange", "start stop= step=", .build = build_arange},
    {"linspace", "start stop num= endpoint=", .build = build_linspace},
    {"hanning", "M", build_window, .variant = HANNING},
    {"hamming", "M", build_window, .variant = HAMMING},
    {"blackman", "M", build_window, .variant = BLACKMAN},
    {0},
};
