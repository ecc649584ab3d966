/* Matrix products, with the shapes of numpy.matmul. pipeline/gemm/ plans their blocks. */
#include "core/sizes.h"
#include "pipeline/ops/ops.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/shard/gemm_share.h"

#include <stdlib.h>

/* The inputs of a node for alpha A B + beta C. The first two are numbers, and C may be left out. */
enum { ALPHA, BETA, LEFT, RIGHT, ADDEND };

typedef struct {
    bool transpose_a, transpose_b;
} Orientation;

/* A side's axes by their roles. `lines` and `depth` lie past the end of the stack's. */
typedef struct {
    const char *label;
    Axes stack;
    const Axis *lines; /* NULL for a vector */
    const Axis *depth;
} Roles;

typedef struct {
    Stage base;
    GemmJob job;
    Plan *plan;
} ProductStage;

static void find_roles(const Node *product, int side, Roles *roles)
{
    const Orientation *orientation = product->parameters;
    bool depth_is_last = side == LEFT ? !orientation->transpose_a : orientation->transpose_b;
    Axes *stack = &roles->stack;
    roles->label = node_label(product->input[side], side == LEFT ? "one side" : "the other");
    node_axes(product->input[side], stack);
    bool is_vector = stack->rank == 1;
    stack->rank -= is_vector ? 1 : 2;
    roles->lines = is_vector ? NULL : &stack->axis[stack->rank + !depth_is_last];
    roles->depth = &stack->axis[stack->rank + (!is_vector && depth_is_last)];
}

static Shape shape_of(const Axes *axes)
{
    Shape shape = {axes->rank, {0}};
    for (int axis = 0; axis < axes->rank; axis++)
        shape.dim[axis] = axes->axis[axis].extent;
    return shape;
}

static bool check_sides(Graph *graph, const Node *node, const Roles *a, const Roles *b)
{
    const Orientation *orientation = node->parameters;
    Shape stack = shape_of(&a->stack);
    Shape other = shape_of(&b->stack);
    bool depths_differ = a->depth->extent != b->depth->extent;
    if (!depths_differ && shape_broadcast(&stack, &other))
        return axes_check_order(&a->stack, a->label, &b->stack, b->label, graph->error);
    const char *advice = graph->rules.script->is_internal ? "; see --trans-a and --trans-b" : "";
    return graph_fail(
        graph, ERROR_DATA, "cannot multiply %s (%s%s) by %s (%s%s): %s%s", a->label,
        shape_text(&node->input[LEFT]->shape).text, orientation->transpose_a ? ", transposed" : "",
        b->label, shape_text(&node->input[RIGHT]->shape).text,
        orientation->transpose_b ? ", transposed" : "",
        depths_differ ? "the inner sizes differ" : "their stacks do not broadcast together",
        depths_differ ? advice : "");
}

static void product_axes(const Roles *a, const Roles *b, Axes *axes)
{
    *axes = a->stack;
    axes_broadcast(axes, &b->stack);
    if (a->lines)
        axes->axis[axes->rank++] = *a->lines;
    if (b->lines)
        axes->axis[axes->rank++] = *b->lines;
}

static bool add_addend(Graph *graph, const Node *addend, Axes *axes)
{
    const char *label = node_label(addend, "the addend");
    Shape product = shape_of(axes);
    Shape together = product;
    if (!shape_broadcast(&together, &addend->shape) || !shape_equal(&together, &product))
        return graph_fail(graph, ERROR_DATA,
                          "%s: has shape %s, which does not broadcast to the product's %s", label,
                          shape_text(&addend->shape).text, shape_text(&product).text);
    Axes own;
    node_axes(addend, &own);
    if (!axes_check_order(axes, "the product", &own, label, graph->error))
        return false;
    axes_broadcast(axes, &own);
    return true;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    for (int side = LEFT; side <= RIGHT; side++)
        if (node->input[side]->shape.rank == 0)
            return graph_fail(graph, ERROR_DATA, "%s: is a scalar, not a matrix; use %s",
                              node_label(node->input[side], "one side"),
                              graph->rules.script->is_internal ? "multiply, or --alpha" : "*");
    Roles a;
    Roles b;
    find_roles(node, LEFT, &a);
    find_roles(node, RIGHT, &b);
    if (!check_sides(graph, node, &a, &b))
        return false;
    product_axes(&a, &b, axes);
    return node->inputs == ADDEND || add_addend(graph, node->input[ADDEND], axes);
}

static bool have_one_name(const Axis *a, const Axis *b)
{
    return a && axis_name(a) && axis_name(b) && strcmp(axis_name(a), axis_name(b)) == 0 &&
           strncmp(axis_name(a), "dim_", strlen("dim_")) != 0;
}

/* A square matrix that lacks its transposition shows only by its dimensions' names. If both have
 * the same two, the job may well be a power of a matrix. */
static bool check_depth(const Graph *graph, const Node *node, const Roles *a, const Roles *b)
{
    const Pairing *pairing = graph->rules.pairing;
    const Orientation *orientation = node->parameters;
    bool turns_a = have_one_name(a->lines, b->depth);
    bool turns_b = have_one_name(b->lines, a->depth);
    if (turns_a == turns_b || !axis_name(a->depth) || !axis_name(b->depth) ||
        have_one_name(a->depth, b->depth) || a->depth->extent == 1 ||
        pairing->rule == ALIGN_POSITION)
        return pairing_check_axis(pairing, a->depth, b->depth, graph->error);
    static const char *const REMEDY[2][2] = {{".T on the right", ".T on the left"},
                                             {"--trans-b", "--trans-a"}};
    return warnings_add(pairing->warnings, graph->error,
                        "the product sums %s of %s against %s of %s, though both have %s; %s %s, "
                        "or give --align position",
                        axis_name(a->depth), a->label, axis_name(b->depth), b->label,
                        axis_name(turns_a ? b->depth : a->depth),
                        (turns_a ? orientation->transpose_a : orientation->transpose_b) ? "drop"
                                                                                        : "add",
                        REMEDY[graph->rules.script->is_internal][turns_a]);
}

static bool check_pairing(const Graph *graph, const Node *node)
{
    Roles a;
    Roles b;
    find_roles(node, LEFT, &a);
    find_roles(node, RIGHT, &b);
    Axes product;
    Axes addend = {0};
    product_axes(&a, &b, &product);
    if (node->inputs > ADDEND)
        node_axes(node->input[ADDEND], &addend);
    return pairing_check_broadcast(graph->rules.pairing, &a.stack, &b.stack, graph->error) &&
           pairing_check_broadcast(graph->rules.pairing, &product, &addend, graph->error) &&
           check_depth(graph, node, &a, &b);
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return job_run(job, ((ProductStage *)stage)->plan, sink, error);
}

static Share *share(Stage *stage, const OutputOptions *output, Culprits *culprits, Error *error)
{
    (void)culprits;
    return gemm_share_open(&((ProductStage *)stage)->job, &stage->result, output, error);
}

static void close_stage(Stage *stage)
{
    free(((ProductStage *)stage)->plan);
    free(stage);
}

static Number number_of(const Node *node)
{
    const Literal *literal = &node_term(node)->literal;
    return (Number){literal->is_float,
                    literal->is_complex,
                    !literal->is_float && literal->integer.high < 0,
                    literal->real,
                    literal->is_float ? 0 : wide_magnitude(literal->integer),
                    literal->imaginary};
}

/* An array that is used twice is asked for once, since x.T @ x can read even a stream once. */
static bool open_inputs(Planner *planner, const Node *node, Source *source[ADDEND + 1])
{
    for (int i = LEFT; i < node->inputs; i++) {
        for (int earlier = LEFT; earlier < i; earlier++)
            source[i] = node->input[earlier] == node->input[i] ? source[earlier] : source[i];
        if (!source[i] && !(source[i] = planner_input(planner, node->input[i])))
            return false;
    }
    return true;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    static const StageOps OPS = {run, share, close_stage};
    const Orientation *orientation = node->parameters;
    Graph *graph = planner->graph;
    Source *source[ADDEND + 1] = {0};
    ProductStage *self =
        open_inputs(planner, node, source) ? allocate(sizeof *self, graph->error) : NULL;
    if (!self)
        return NULL;
    bool is_complex =
        dtype_is_complex(source[LEFT]->dtype) || dtype_is_complex(source[RIGHT]->dtype);
    self->base.ops = &OPS;
    self->job = (GemmJob){
        .a = source[LEFT],
        .b = source[RIGHT],
        .c = source[ADDEND],
        .transpose_a = orientation->transpose_a,
        .transpose_b = orientation->transpose_b,
        .alpha = number_of(node->input[ALPHA]),
        .beta = number_of(node->input[BETA]),
        .precision = graph->rules.precision,
        .dtype = storing_dtype(storing, is_complex),
        .overflow = storing->is_intermediate ? OVERFLOW_ERROR : storing->overflow,
        .fill = storing->fill,
    };
    self->plan = gemm_plan(&self->job, &self->base.result, &self->base.demand, graph->error);
    if (self->plan)
        return &self->base;
    free(self);
    return NULL;
}

static Node *add_product(Graph *graph, Node *const *input, int inputs, Orientation orientation)
{
    static const Op OP = {"product", infer, check_pairing, .open_stage = open_stage};
    return graph_add(graph, &OP, input, inputs, &orientation, sizeof orientation);
}

static Object build_matmul(Call *call)
{
    Graph *graph = call->graph;
    Node *a = call_array(call, &call->argument[0]);
    Node *b = a ? call_array(call, &call->argument[1]) : NULL;
    if (!b)
        return object_of(NULL);
    Node *one = graph_integer(graph, 1);
    Node *input[] = {one, one, node_untransposed(graph, a), node_untransposed(graph, b)};
    return object_of(
        add_product(graph, input, ADDEND, (Orientation){input[LEFT] != a, input[RIGHT] != b}));
}

static Object build_gemm(Call *call)
{
    const Object *given = call->argument;
    Orientation orientation = {0};
    Node *input[ADDEND + 1];
    for (int i = 0; i <= ADDEND; i++)
        input[i] = given[2 + i].node;
    bool read = call_flag(call, &given[0], &orientation.transpose_a) &&
                call_flag(call, &given[1], &orientation.transpose_b);
    return object_of(
        read ? add_product(call->graph, input, ADDEND + (input[ADDEND] != NULL), orientation)
             : NULL);
}

const Function MATMUL_FUNCTIONS[] = {
    {"@", "a b", .build = build_matmul},
    {"matmul", "a b", .build = build_matmul},
    {"_gemm", "transpose_a transpose_b alpha beta a b c=", .build = build_gemm},
    {0},
};
