/* top_k. One stage leaves the best candidates of each line in a temporary, and the values and the
 * indices are sources that read it. pipeline/top_k/ has the stage. For a very large k they are
 * the start of a sort instead. */
#include "core/sizes.h"
#include "pipeline/ops/ops.h"
#include "pipeline/top_k/field_source.h"
#include "pipeline/top_k/stage.h"

#include <inttypes.h>

static Source *open_field(Planner *planner, Node *node)
{
    Source *candidates = planner_input(planner, node->input[0]);
    FieldSource *self = candidates ? graph_allocate(planner->graph, sizeof *self) : NULL;
    if (!self || !rearranged_source_init(planner->graph, &self->base, &node->shape, &candidates, 1))
        return NULL;
    const TopKStage *stage = (const TopKStage *)planner_producer(planner, candidates)->stage;
    return field_source_init(self, candidates, *(const Field *)node->parameters, stage->ranking,
                             stage->searched->result.dtype, stage->searched->nominal);
}

static bool infer_field(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    node_axes(node->input[0], axes);
    if (*(const Field *)node->parameters == FIELD_VALUE) {
        node->truth = node->input[0]->input[0]->truth;
        node->meaning.keeps = KEEPS_QUANTITY;
    }
    return true;
}

static bool infer_candidates(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Search *search = node->parameters;
    node_axes(node->input[0], axes);
    node->meaning.keeps = KEEPS_QUANTITY;
    axes_fold(axes, 1U << search->axis, false);
    axes->axis[axes->rank++] = (Axis){.extent = search->k};
    return true;
}

/* Searching x.T along one of its last two axes is searching x along the other. */
static Node *add_candidates(Graph *graph, Node *x, Search search)
{
    static const Op OP = {"top_k", infer_candidates, .open_stage = top_k_stage_open};
    int last = x->shape.rank - 1;
    Node *plain = search.axis >= last - 1 ? node_untransposed(graph, x) : x;
    if (plain != x)
        search.axis = search.axis == last ? last - 1 : last;
    return graph_add(graph, &OP, &plain, 1, &search, sizeof search);
}

/* With k in the place of the searched axis. */
static Node *add_field(Graph *graph, Node *candidates, Field field, int axis)
{
    static const Op OP = {"top_k", infer_field, .open_source = open_field};
    Node *node = graph_add(graph, &OP, &candidates, 1, &field, sizeof field);
    if (!node || axis == node->shape.rank - 1)
        return node;
    AxisList order = {.count = node->shape.rank};
    for (int i = 0; i < order.count; i++)
        order.axis[i] = i == axis ? order.count - 1 : i - (i > axis);
    return graph_transpose(graph, node, &order);
}

/* What a node has that takes a field from sorted lines. */
typedef struct {
    Search search;
    int64_t field;
} Sorted;

/* The operator that reverses the order of such values, and never overflows. NaN stays NaN. */
static const char *reversal(const Source *values)
{
    bool is_wide_integer = dtype_size(values->dtype) == 8 && !dtype_is_float(values->dtype) &&
                           !dtype_is_complex(values->dtype) && values->nominal == DTYPE_NONE;
    return is_wide_integer || values->dtype == DTYPE_BOOL ? "~" : "-";
}

/* The nodes are added only now, since they depend on the type. */
static Source *open_sorted(Planner *planner, Node *node)
{
    Graph *graph = planner->graph;
    const Sorted *sorted = node->parameters;
    const Search *search = &sorted->search;
    Node *x = node->input[0];
    const Source *values = NULL;
    if (!search->smallest_is_best && !(values = planner_input(planner, x)))
        return NULL;
    x = values ? graph_unary(graph, reversal(values), x) : x;
    x = (sorted->field == FIELD_INDEX ? graph_argsort : graph_sort)(graph, x, search->axis);
    x = graph_slice(graph, x, search->axis, (Stretch){0, 1, search->k});
    if (values && sorted->field == FIELD_VALUE)
        x = graph_unary(graph, reversal(values), x);
    return x ? planner_input(planner, x) : NULL;
}

static bool infer_sorted(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Sorted *sorted = node->parameters;
    node_axes(node->input[0], axes);
    axes->axis[sorted->search.axis] = (Axis){.extent = sorted->search.k};
    if (sorted->field == FIELD_VALUE) {
        node->truth = node->input[0]->truth;
        node->meaning.keeps = KEEPS_QUANTITY;
    }
    return true;
}

static Node *add_sorted(Graph *graph, Node *x, Sorted sorted)
{
    static const Op OP = {"top_k", infer_sorted, .open_source = open_sorted};
    return graph_add(graph, &OP, &x, 1, &sorted, sizeof sorted);
}

static bool read_search(Call *call, const Node *x, Search *search)
{
    static const char *const MODES[] = {"largest", "smallest", NULL};
    static const char COUNT[] = "how many to keep, such as 10";
    const Object *given = call->argument;
    *search = (Search){.k = -1, .axis = -1};
    if (!call_integer(call, &given[1], COUNT, &search->k) ||
        (search->k < 0 && !call_expected(call, &given[1], COUNT)) ||
        !call_axis(call, &given[2], x, 0, &search->axis) ||
        !call_word(call, &given[3], MODES, &search->smallest_is_best))
        return false;
    int64_t length = x->shape.dim[search->axis];
    return search->k <= length ||
           graph_fail(call->graph, ERROR_DATA,
                      "top_k cannot keep %" PRId64 " of the %" PRId64
                      " elements along axis %d of shape %s",
                      search->k, length, search->axis, shape_text(&x->shape).text);
}

static Object build_top_k(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_array(call, &call->argument[0]);
    Search search;
    if (!x || !read_search(call, x, &search))
        return object_of(NULL);
    bool selects = top_k_can_select(graph, search.k, x->shape.dim[search.axis]);
    Node *candidates = selects ? add_candidates(graph, x, search) : NULL;
    Node *field[FIELDS];
    for (Field own = 0; own < FIELDS; own++)
        field[own] = selects ? add_field(graph, candidates, own, search.axis)
                             : add_sorted(graph, x, (Sorted){search, own});
    if (field[FIELD_INDEX])
        field[FIELD_INDEX]->meaning.positions = x->shape.dim[search.axis];
    return object_of_tuple(graph, field, FIELDS);
}

const Function TOP_K_FUNCTIONS[] = {
    {"top_k", "x k axis= mode=", .build = build_top_k},
    {0},
};
