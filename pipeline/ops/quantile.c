/* median, quantile and percentile, with NumPy's default method. pipeline/order/ has their stages.
 */
#include "core/sizes.h"
#include "formats/metadata/made_coordinates.h"
#include "pipeline/graph/indexes.h"
#include "pipeline/ops/coordinate.h"
#include "pipeline/ops/ops.h"
#include "pipeline/order/order.h"

#include <stdio.h>
#include <stdlib.h>

/* A function's variant: what its q counts up to, or 0 if it has none; and this bit. */
enum { SKIPS_NAN = 256 };
/* The arguments after the array and any q. */
enum { AXIS, KEEPDIMS, GROUPS, METHOD = GROUPS + GROUPING_ARGUMENTS };
enum { MOST_FRACTIONS = 1 << 16 };

static const char FRACTIONS_AXIS[] = "quantile";

/* CF has words for three of them. Any other is a value that occurs, and a comment says which. */
static const char *cell_method(Graph *graph, const QuantileQuery *query)
{
    enum { CAPACITY = 48 };
    if (query->has_fractions_axis)
        return "point (percentiles)";
    double q = query->fraction[0];
    if (q == 0 || q == 0.5 || q == 1)
        return q == 0 ? "minimum" : q == 1 ? "maximum" : "median";
    char *method = graph_allocate(graph, CAPACITY);
    if (method)
        snprintf(method, CAPACITY, "point (percentile %.12g)", 100 * q);
    return method;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const QuantileQuery *query = node->parameters;
    node->meaning = (Meaning){KEEPS_QUANTITY, query->folded, .method = cell_method(graph, query)};
    if (!node->meaning.method)
        return false;
    if (query->grouping) {
        grouping_axes(query->grouping, axes);
    } else {
        node_axes(node->input[0], axes);
        axes_fold(axes, query->folded, query->keepdims);
    }
    if (!query->has_fractions_axis)
        return true;
    if (!graph_check_rank(graph, axes->rank + 1))
        return false;
    memmove(axes->axis + 1, axes->axis, (size_t)axes->rank++ * sizeof *axes->axis);
    axes->axis[0] = (Axis){.extent = query->fractions};
    bool has_names = false;
    for (int axis = 1; axis < axes->rank; axis++)
        has_names |= axis_name(&axes->axis[axis]) != NULL;
    /* Among named dimensions it is xarray's. */
    MadeCoordinates made = {FRACTIONS_AXIS, query->fractions, query->fraction,
                            .dtype = DTYPE_FLOAT64};
    return !has_names || axis_make_coordinates(axes->axis, &made, &graph->arena, graph->error);
}

Node *graph_put_steps_first(Graph *graph, Node *node)
{
    const Axis *axis = node->axis;
    if (node->shape.rank < 2 || axis_name(&axis[0]) != FRACTIONS_AXIS || axis[1].dimensions == 0)
        return node;
    bool are_steps = axis[1].dimension[0]->unlimited;
    if (!are_steps && !axis_holds_dates(graph, &axis[1], &are_steps))
        return NULL;
    AxisList order = {node->shape.rank, {1, 0}};
    for (int i = 2; i < order.count; i++)
        order.axis[i] = i;
    return are_steps ? graph_transpose(graph, node, &order) : node;
}

static bool equal(const void *first, const void *second)
{
    const QuantileQuery *a = first;
    const QuantileQuery *b = second;
    bool are_grouped = a->grouping && b->grouping;
    return a->folded == b->folded && a->keepdims == b->keepdims && a->skips_nan == b->skips_nan &&
           a->is_median == b->is_median && a->has_fractions_axis == b->has_fractions_axis &&
           a->fractions == b->fractions &&
           memcmp(a->fraction, b->fraction, (size_t)a->fractions * sizeof(double)) == 0 &&
           (are_grouped ? groupings_equal(a->grouping, b->grouping) : a->grouping == b->grouping);
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static size_t query_bytes(int64_t fractions)
{
    return sizeof(QuantileQuery) + 2 * (size_t)fractions * sizeof(double);
}

/* Written numbers need no job of their own, which would make pipes go through a file. */
static bool read_written(const Object *given, QuantileQuery *query)
{
    const Object *item = object_is_sequence(given) ? given->item : given;
    for (int64_t i = 0; i < query->fractions; i++) {
        Literal number;
        if (!object_literal(&item[i], &number) || number.is_complex)
            return false;
        query->fraction[i] = number.real;
    }
    return item == given ? !query->has_fractions_axis : true;
}

static QuantileQuery *read_fractions(Call *call, const Object *given)
{
    Graph *graph = call->graph;
    Node *q = call_array(call, given);
    if (!q || !graph_require_shape(graph, q))
        return NULL;
    int64_t count = shape_elements(&q->shape);
    if (q->shape.rank > 1 || count > MOST_FRACTIONS) {
        call_expected(call, given, "a number, or a list of up to 65536");
        return NULL;
    }
    QuantileQuery *query = graph_allocate(graph, query_bytes(count));
    if (!query)
        return NULL;
    query->fractions = count;
    query->has_fractions_axis = q->shape.rank == 1;
    if (read_written(given, query))
        return query;
    Node *reals = graph_cast(graph, q, DTYPE_FLOAT64);
    double *values = reals ? graph_compute(graph, reals, &(DType){0}) : NULL;
    if (values)
        memcpy(query->fraction, values, (size_t)count * sizeof *values);
    free(values);
    return values ? query : NULL;
}

static QuantileQuery *read_query(Call *call, int whole)
{
    QuantileQuery *query = whole ? read_fractions(call, &call->argument[1])
                                 : graph_allocate(call->graph, query_bytes(1));
    if (query && !whole) {
        query->is_median = true;
        query->fraction[query->fractions++] = 0.5;
    }
    for (int64_t i = 0; query && whole && i < query->fractions; i++) {
        double q = query->fraction[i];
        if (!(q >= 0 && q <= whole))
            return graph_fail(call->graph, ERROR_DATA, "q must be from 0 to %d, not %g%s", whole, q,
                              whole == 1 && q > 1 && q <= 100 ? "; percentile takes 0 to 100" : "");
        query->fraction[i] = q / whole;
    }
    if (query) {
        double *rising = query->fraction + query->fractions;
        memcpy(rising, query->fraction, (size_t)query->fractions * sizeof *rising);
        qsort(rising, (size_t)query->fractions, sizeof *rising, compare_reals);
    }
    return query;
}

static bool read_groups(Call *call, Node *x, const Object *option, QuantileQuery *query)
{
    Graph *graph = call->graph;
    Grouping *grouping = graph_allocate(graph, sizeof *grouping);
    if (!grouping || !grouping_read(call, x, &option[AXIS], &option[GROUPS], grouping) ||
        !(grouping->labels = graph_compute_labels(graph, grouping->labels)))
        return false;
    query->grouping = grouping;
    query->label = node_known_labels(grouping->labels);
    query->groups = grouping->axis.extent;
    query->folded = grouping->reduced;
    return true;
}

static bool read_axes(Call *call, Node *x, const Object *option, QuantileQuery *query)
{
    AxisList axes = last_axes(x, x->shape.rank);
    if (!call_axes(call, &option[AXIS], x, 0, &axes))
        return false;
    query->groups = 1;
    query->folded = axis_list_mask(&axes);
    return true;
}

static Object build_quantile(Call *call)
{
    static const Op IN_BLOCKS = {"quantile", infer, .equal = equal,
                                 .open_stage = quantile_block_stage, .fuses_store = true};
    static const Op IN_PASSES = {"quantile", infer, .equal = equal,
                                 .open_stage = quantile_passes_stage, .stores_own_type = true};
    static const char *const METHODS[] = {"linear", NULL};
    Graph *graph = call->graph;
    int whole = call->function->variant % SKIPS_NAN;
    const Object *option = &call->argument[whole ? 2 : 1];
    Node *x = graph_widen_reduced(graph, call_array(call, &call->argument[0]));
    QuantileQuery *query = x ? read_query(call, whole) : NULL;
    if (!query)
        return object_of(NULL);
    bool keepdims = false;
    if (!(grouping_is_given(&option[GROUPS]) ? read_groups : read_axes)(call, x, option, query) ||
        !call_flag(call, &option[KEEPDIMS], &keepdims) ||
        (whole && !call_word(call, &option[METHOD], METHODS, &(int){0})))
        return object_of(NULL);
    query->keepdims = keepdims && !query->grouping;
    query->skips_nan = call->function->variant >= SKIPS_NAN;
    const Op *op = quantile_fits_blocks(graph, x, query) ? &IN_BLOCKS : &IN_PASSES;
    Node *node = graph_add(graph, op, &x, 1, query, query_bytes(query->fractions));
    return object_of(keepdims && query->grouping ? graph_spread(graph, query->grouping, node)
                                                 : node);
}

#define OPTIONS "axis= * keepdims= " GROUPING_PARAMETERS
#define BOTH(name, parameters, whole)                                          \
    {name, parameters, build_quantile, .variant = (whole)},                    \
    {                                                                          \
        "nan" name, parameters, build_quantile, .variant = (whole) + SKIPS_NAN \
    }

const Function QUANTILE_FUNCTIONS[] = {
    BOTH("median", "x " OPTIONS, 0),
    BOTH("quantile", "x q " OPTIONS " method=", 1),
    BOTH("percentile", "x q " OPTIONS " method=", 100),
    {0},
};
