/* Reductions. kernels/reduction*.c have their arithmetic, and pipeline/pass/ their passes. */
#include "core/digest.h"
#include "core/sizes.h"
#include "pipeline/ops/grouping.h"

/* Added to a Reducer, in a function's variant. */
enum { SKIPS_NAN = 256 };
/* Weights such as cos(lat) are computed beforehand if each is used so many times. A stage costs as
 * much as a few. */
enum { REPEATS = 16, FEW_WEIGHTS = 16384 };
enum { ARRAY, AXIS, KEEPDIMS, GROUPING, WEIGHTS = GROUPING + GROUPING_ARGUMENTS, DDOF };

Node *graph_widen_reduced(Graph *graph, Node *node)
{
    const Source *source = node ? node_operand(node) : NULL;
    if (!node || !graph->rules.widens_reductions || node->truth != TRUTH_NONE ||
        (source && computed_dtype(source->dtype) != DTYPE_FLOAT32))
        return node;
    graph->has_widened = true;
    return graph_unary(graph, "_widen", node);
}

Truth reduced_truth(Reducer reducer, const Node *array)
{
    if (reducer == REDUCER_ANY || reducer == REDUCER_ALL)
        return TRUTH_BOOL;
    return reducer == REDUCER_MIN || reducer == REDUCER_MAX ? array->truth : TRUTH_NONE;
}

Meaning reduced_meaning(Reducer reducer, const Node *array, uint32_t axes)
{
    static const Meaning MEANINGS[] = {
        [REDUCER_SUM] = {KEEPS_UNITS, .method = "sum"},
        [REDUCER_MEAN] = {KEEPS_QUANTITY, .method = "mean"},
        [REDUCER_VAR] = {.method = "variance"},
        [REDUCER_STD] = {KEEPS_UNITS, .method = "standard_deviation"},
        [REDUCER_MIN] = {KEEPS_QUANTITY, .method = "minimum"},
        [REDUCER_MAX] = {KEEPS_QUANTITY, .method = "maximum"},
    };
    Meaning meaning = (int)reducer < COUNT_OF(MEANINGS) ? MEANINGS[reducer] : (Meaning){0};
    meaning.axes = axes;
    meaning.positions = reducer == REDUCER_ARGMIN || reducer == REDUCER_ARGMAX;
    for (int axis = 0; axis < array->shape.rank; axis++)
        meaning.positions *= axes >> axis & 1 ? max64(array->shape.dim[axis], 1) : 1;
    return meaning;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const Reduction *reduction = &((const Fused *)node->parameters)->reduction;
    node->truth = reduced_truth(reduction->rule.reducer, node->input[0]);
    node->meaning = reduced_meaning(reduction->rule.reducer, node->input[0], reduction->folded);
    if (!broadcast_inputs(graph, node, axes))
        return false;
    axes_fold(axes, reduction->folded, reduction->keepdims);
    return true;
}

static uint64_t spelling_of(const Object *axes)
{
    const Object *item = object_is_sequence(axes) ? axes->item : axes;
    int count = object_is_sequence(axes) ? axes->length : object_is_given(axes);
    Digest digest = {0};
    for (int i = 0; i < count; i++) {
        Literal number;
        if (object_literal(&item[i], &number))
            digest_add_integer(&digest, (int64_t)number.real);
        else
            digest_add(&digest, item[i].text, (size_t)item[i].length);
    }
    uint64_t spelling;
    memcpy(&spelling, &digest, sizeof spelling);
    return spelling;
}

/* `options` holds axis= and keepdims=. */
static Node *reduce(Call *call, ReductionRule rule, Node *const *input, int inputs,
                    const Object *options)
{
    static const Op OP = {
        "reduction",     infer, check_broadcast_pairing, fused_equal, .rewrite = rewrite_packed_sum,
        .is_fused = true};
    Graph *graph = call->graph;
    if (!input[0])
        return NULL;
    Fused fused = {{.kind = TERM_REDUCTION},
                   .reduction = {rule, .allows_empty = graph->rules.script->is_internal}};
    Reduction *reduction = &fused.reduction;
    AxisList axes = last_axes(input[0], input[0]->shape.rank);
    if (!call_axes(call, &options[0], input[0], 0, &axes) ||
        !call_flag(call, &options[1], &reduction->keepdims))
        return NULL;
    reduction->folded = axis_list_mask(&axes);
    reduction->is_plain = !object_is_given(&options[0]) && !reduction->keepdims;
    fused.spelling = graph->rules.keeps_spellings ? spelling_of(&options[0]) : 0;
    return graph_add(graph, &OP, input, inputs, &fused, sizeof fused);
}

static const Object NO_OPTIONS[2];

Node *graph_reduce_all(Graph *graph, Node *node, Reducer reducer)
{
    return reduce(&(Call){.graph = graph}, (ReductionRule){.reducer = reducer}, &node, 1,
                  NO_OPTIONS);
}

/* A month whose file is missing would pass for one without rain. nansum asks for that. */
static bool check_gap(Call *call, const Grouping *grouping)
{
    const Pairing *pairing = call->graph->rules.pairing;
    return !pairing || !grouping->gap || strcmp(call->function->name, "sum") != 0 ||
           warnings_add(pairing->warnings, call->graph->error,
                        "every= finds no step in the period from %s, so its sum is 0; write nansum "
                        "if that is meant",
                        grouping->gap);
}

/* `options` also holds the GROUPING_PARAMETERS. A weighted rule has a second input. */
static Node *reduce_or_group(Call *call, ReductionRule rule, Node *const *input,
                             const Object *options)
{
    const Object *by = &options[GROUPING - AXIS];
    if (!grouping_is_given(by))
        return reduce(call, rule, input, 1 + rule.is_weighted, options);
    Grouping grouping;
    bool keepdims = false;
    if (!call_flag(call, &options[KEEPDIMS - AXIS], &keepdims) ||
        !grouping_read(call, input[0], options, by, &grouping) ||
        (!keepdims && !check_gap(call, &grouping)))
        return NULL;
    return graph_reduce_groups(call->graph, rule, &grouping, rule.is_weighted ? input[1] : NULL,
                               keepdims);
}

/* They must broadcast to the array's shape. Returns their products with it, for which the graph
 * checks their coordinates. */
static Node *weigh(Graph *graph, Node *x, Node *weights)
{
    /* Only the array's own shape can be left open. */
    bool is_open =
        x->shape.rank > weights->shape.rank || (x->shape.rank > 0 && weights->shape.dim[0] == 1);
    if (!graph_require_shape(graph, weights) || (!is_open && !graph_require_shape(graph, x)))
        return NULL;
    Shape shape = x->shape;
    if (!shape_broadcast(&shape, &weights->shape) || !shape_equal(&shape, &x->shape))
        return graph_fail(graph, ERROR_DATA,
                          "weights of shape %s do not broadcast to %s; line them up with the last "
                          "axes, as in w[:, None]",
                          shape_text(&weights->shape).text, shape_text(&x->shape).text);
    int64_t elements = shape_elements(&x->shape);
    Node *fused = weights->op->rewrite ? weights->op->rewrite(graph, weights) : weights;
    if (!fused)
        return NULL;
    fused->is_precomputed |=
        node_is_elementwise(fused) && weights->shape.rank > 0 &&
        (elements == LENGTH_UNKNOWN ||
         elements / REPEATS >= max64(shape_elements(&weights->shape), FEW_WEIGHTS));
    return graph_binary(graph, "*", x, weights);
}

/* numpy.average lays weights along the reduced axes, and broadcasting along the last. Warns if
 * their shape suits both, and no name tells which is meant. */
static bool check_weights_place(Call *call, const Node *x, const Node *weights)
{
    const Pairing *pairing = call->graph->rules.pairing;
    AxisList reduced = {0};
    if (!call_axes(call, &call->argument[AXIS], x, 0, &reduced))
        return false;
    int missing = x->shape.rank - weights->shape.rank;
    bool suits = pairing && missing > 0 && reduced.count == weights->shape.rank;
    bool differs = false;
    for (int i = 0; suits && i < reduced.count; i++) {
        const Axis *own = &weights->axis[i];
        suits = own->extent == x->shape.dim[reduced.axis[i]] &&
                !(axis_name(own) && axis_name(&x->axis[missing + i]));
        differs |= own->extent > 1 && reduced.axis[i] != missing + i;
    }
    return !suits || !differs ||
           warnings_add(pairing->warnings, call->graph->error,
                        "weights of shape %s lie along the last axes of %s, not along the reduced "
                        "ones as in numpy.average; give them every axis, as in w[:, None]",
                        shape_text(&weights->shape).text, shape_text(&x->shape).text);
}

static Object build_reduction(Call *call)
{
    int variant = call->function->variant;
    ReductionRule rule = {(Reducer)(variant % SKIPS_NAN), .skips_nan = variant >= SKIPS_NAN};
    Node *x = call_real(call, &call->argument[DDOF], "a number", &rule.ddof)
                  ? call_array(call, &call->argument[ARRAY])
                  : NULL;
    Graph *graph = call->graph;
    if (rule.reducer <= REDUCER_STD)
        x = graph_widen_reduced(graph, x);
    Node *input[] = {x, NULL};
    if (x && object_is_given(&call->argument[WEIGHTS])) {
        input[1] = graph_widen_reduced(graph, call_array(call, &call->argument[WEIGHTS]));
        Node *products = input[1] ? weigh(graph, x, input[1]) : NULL;
        if (!products || !check_weights_place(call, x, input[1]))
            return object_of(NULL);
        rule.is_weighted = rule.reducer != REDUCER_SUM;
        /* A value that is left out takes its weight with it, but a weight that is NaN counts. */
        if (!rule.is_weighted && rule.skips_nan)
            products = graph_where(graph, graph_unary(graph, "isnan", x), graph_integer(graph, 0),
                                   products);
        input[0] = rule.is_weighted ? x : products;
        rule.skips_nan &= rule.is_weighted;
    }
    return object_of(reduce_or_group(call, rule, input, &call->argument[AXIS]));
}

static Object build_dot(Call *call)
{
    Node *input[] = {call_array(call, &call->argument[0]), NULL};
    input[1] = input[0] ? call_array(call, &call->argument[1]) : NULL;
    return object_of(reduce(call, (ReductionRule){.reducer = REDUCER_DOT}, input, 2, NO_OPTIONS));
}

static Object build_tally(Call *call)
{
    int64_t bins = 0;
    Node *x = call_integer(call, &call->argument[1], "the number of bins", &bins)
                  ? call_array(call, &call->argument[0])
                  : NULL;
    return object_of(
        reduce(call, (ReductionRule){REDUCER_TALLY, .bins = (int)bins}, &x, 1, NO_OPTIONS));
}

/* Gives NumPy's order for the norm of vectors, and refuses those of matrices but Frobenius's. */
static bool read_order(Call *call, const Node *x, double *order)
{
    static const char *const FROBENIUS[] = {"fro", NULL};
    const Object *given = &call->argument[1];
    AxisList axes = last_axes(x, x->shape.rank);
    Literal literal;
    if (given->kind == OBJECT_TEXT)
        return call_word(call, given, FROBENIUS, &(int){0});
    if (!object_is_given(given))
        return true;
    if (!call_axes(call, &call->argument[2], x, 0, &axes))
        return false;
    if (!object_literal(given, &literal) || literal.is_complex || axes.count != 1)
        return call_expected(call, given,
                             "no order or \"fro\" for matrices, or a number with one axis");
    *order = literal.real;
    return true;
}

static Object build_norm(Call *call)
{
    Graph *graph = call->graph;
    Node *x = graph_widen_reduced(graph, call_array(call, &call->argument[0]));
    double order = 2;
    if (!x || !read_order(call, x, &order))
        return object_of(NULL);
    /* The product makes an integer a float. */
    Node *term = graph_binary(graph, "*", graph_unary(graph, "abs", x), graph_real(graph, 1));
    if (order == 0) {
        Node *counts = graph_binary(graph, "!=", term, graph_integer(graph, 0));
        term = graph_where(graph, counts, graph_integer(graph, 1), term);
    } else if (order == 2) {
        term = graph_binary(graph, "*", term, term);
    } else if (order != 1 && isfinite(order)) {
        term = graph_binary(graph, "**", term, graph_real(graph, order));
    }
    Reducer reducer = !isinf(order) ? REDUCER_SUM : order > 0 ? REDUCER_MAX : REDUCER_MIN;
    /* The largest of no magnitudes is 0, as their sum is. */
    if (reducer == REDUCER_MAX && shape_elements(&x->shape) == 0)
        reducer = REDUCER_SUM;
    Node *total =
        reduce_or_group(call, (ReductionRule){.reducer = reducer}, &term, &call->argument[2]);
    if (order == 0 || order == 1 || isinf(order))
        return object_of(total);
    return object_of(order == 2 ? graph_unary(graph, "sqrt", total)
                                : graph_binary(graph, "**", total, graph_real(graph, 1 / order)));
}

#define ALONG "x axis= * keepdims= " GROUPING_PARAMETERS
#define WEIGHTED ALONG " weights="
#define EXTREME "x * axis= keepdims= " GROUPING_PARAMETERS
#define BOTH(name, parameters, reducer, advice)                                      \
    {name, parameters, build_reduction, reducer, true, advice},                      \
    {                                                                                \
        "nan" name, parameters, build_reduction, (reducer) + SKIPS_NAN, true, advice \
    }

const Function REDUCTION_FUNCTIONS[] = {
    BOTH("sum", WEIGHTED, REDUCER_SUM, NULL),
    BOTH("mean", WEIGHTED, REDUCER_MEAN, NULL),
    BOTH("var", WEIGHTED " ddof=", REDUCER_VAR, NULL),
    BOTH("std", WEIGHTED " ddof=", REDUCER_STD, NULL),
    /* max(x, 0) is more often meant as maximum than as an axis. */
    BOTH("min", EXTREME, REDUCER_MIN, "write axis=, or minimum(a, b) to go element by element"),
    BOTH("max", EXTREME, REDUCER_MAX, "write axis=, or maximum(a, b) to go element by element"),
    BOTH("argmin", ALONG, REDUCER_ARGMIN, NULL),
    BOTH("argmax", ALONG, REDUCER_ARGMAX, NULL),
    {"any", ALONG, build_reduction, REDUCER_ANY, .streams = true},
    {"all", ALONG, build_reduction, REDUCER_ALL, .streams = true},
    {"count_nonzero", ALONG, build_reduction, REDUCER_COUNT_NONZERO, .streams = true},
    {"norm", "x ord= axis= keepdims= * " GROUPING_PARAMETERS, build_norm, .streams = true},
    {"_dot", "x y", build_dot, .streams = true},
    {"_tally", "x bins", build_tally, .streams = true},
    {0},
};
