/* Matrix products, with the shapes of numpy.matmul. pipeline/gemm/ plans their blocks. */
#include "core/sizes.h"
#include "pipeline/gemm/space.h"
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/ops/ops.h"
#include "pipeline/pass/shapes.h"

#include <stdlib.h>

enum { LEFT, RIGHT, STORE, EDGES };

_Static_assert((int)MOST_STORE_OPERANDS <= MAX_EDGE_SOURCES &&
                   2 * MOST_LOAD_OPERANDS + MOST_STORE_OPERANDS <= MAX_SPACE_ARRAYS,
               "the plan and the shards must have room for all that is fused");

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
    PartArray sums; /* if it keeps them for a merge */
    Fusion fusion[EDGES];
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
    return true;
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
    return pairing_check_broadcast(graph->rules.pairing, &a.stack, &b.stack, graph->error) &&
           check_depth(graph, node, &a, &b);
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    const ProductStage *self = (ProductStage *)stage;
    if (!self->job.keeps_sums)
        return job_run(job, stage->product, sink, error);
    Sink *sums = part_add_array(sink, &self->sums, NULL, error);
    bool done = sums && job_run(job, stage->product, sums, error) && sink_commit(sums, error);
    sink_close(sums);
    return done;
}

static bool describe(Stage *stage, Space *space, Error *error)
{
    (void)error;
    gemm_describe(&((ProductStage *)stage)->job, space);
    return true;
}

static CutEffect effect(const Stage *stage, uint32_t axes)
{
    return gemm_cut_effect(&((const ProductStage *)stage)->job, axes);
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    ProductStage *self = (ProductStage *)stage;
    gemm_narrow(&self->job, narrowing, &self->sums);
    free(stage->product);
    stage->product = gemm_plan(&self->job, &(Result){0}, &(DType){0}, &stage->demand, error);
    return stage->product != NULL;
}

static void close_stage(Stage *stage)
{
    free(stage->product);
    free(stage);
}

/* A side that is used twice is asked for once, since x.T @ x can read even a stream once. */
static bool fuse_edges(Planner *planner, Node *node, const Node *product, ProductStage *self)
{
    Fusion *fusion = self->fusion;
    bool are_one = product->input[LEFT] == product->input[RIGHT];
    if (!fuse_load(planner, product->input[LEFT], &fusion[LEFT]) ||
        (!are_one && !fuse_load(planner, product->input[RIGHT], &fusion[RIGHT])) ||
        !fuse_store(planner, node, product, &fusion[STORE]))
        return false;
    GemmJob *job = &self->job;
    job->a = fusion_edge(&fusion[LEFT], 0);
    job->b = fusion_edge(&fusion[are_one ? LEFT : RIGHT], 0);
    job->store = fusion_edge(&fusion[STORE], 1);
    return edge_side_type(&job->a, job->dtype, job->overflow, &job->a_type,
                          planner->graph->error) &&
           edge_side_type(&job->b, job->dtype, job->overflow, &job->b_type, planner->graph->error);
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    static const CuttingOps CUTTING = {describe, effect, .narrow = narrow};
    static const StageOps OPS = {run, close_stage, .cutting = &CUTTING};
    Graph *graph = planner->graph;
    const Node *product = find_producer(graph, node);
    ProductStage *self = product ? allocate(sizeof *self, graph->error) : NULL;
    if (!self)
        return NULL;
    const Orientation *orientation = product->parameters;
    Stage *stage = &self->base;
    stage->ops = &OPS;
    self->job = (GemmJob){
        .transpose_a = orientation->transpose_a,
        .transpose_b = orientation->transpose_b,
        .precision = graph->rules.precision,
        .dtype = storing_dtype(storing, false),
        .overflow = storing->overflow,
        .fill = storing->fill,
        .is_intermediate = storing->is_intermediate,
    };
    if (fuse_edges(planner, node, product, self))
        stage->product =
            gemm_plan(&self->job, &stage->result, &stage->nominal, &stage->demand, graph->error);
    if (stage->product)
        return stage;
    free(self);
    return NULL;
}

static Node *add_product(Graph *graph, Node *a, Node *b, Orientation orientation)
{
    static const Op OP = {"product", infer, check_pairing, .open_stage = open_stage,
                          .fuses_store = true};
    return graph_add(graph, &OP, (Node *[]){a, b}, 2, &orientation, sizeof orientation);
}

static Object build_matmul(Call *call)
{
    Graph *graph = call->graph;
    Node *a = call_array(call, &call->argument[0]);
    Node *b = a ? call_array(call, &call->argument[1]) : NULL;
    if (!b)
        return object_of(NULL);
    Node *left = node_untransposed(graph, a);
    Node *right = node_untransposed(graph, b);
    Node *product = add_product(graph, left, right, (Orientation){left != a, right != b});
    /* As in NumPy, bools give bools, which are a mask where counts would be indexes. */
    bool are_bools = a->truth == TRUTH_BOOL && b->truth == TRUTH_BOOL;
    return object_of(product && are_bools ? graph_cast(graph, product, DTYPE_BOOL) : product);
}

/* Unlike .T, the flags exchange only the last two axes, and leave a vector as it is. */
static Object build_gemm(Call *call)
{
    const Object *given = call->argument;
    Orientation orientation = {0};
    bool read = call_flag(call, &given[2], &orientation.transpose_a) &&
                call_flag(call, &given[3], &orientation.transpose_b);
    return object_of(read ? add_product(call->graph, given[0].node, given[1].node, orientation)
                          : NULL);
}

/* Gives c, once it is known not to make the result larger than the product. */
static Object build_addend(Call *call)
{
    Graph *graph = call->graph;
    Node *addend = call->argument[0].node;
    const Node *product = call->argument[1].node;
    const char *label = node_label(addend, "the addend");
    Shape together = product->shape;
    if (!shape_broadcast(&together, &addend->shape) || !shape_equal(&together, &product->shape))
        return object_of(graph_fail(
            graph, ERROR_DATA, "%s: has shape %s, which does not broadcast to the product's %s",
            label, shape_text(&addend->shape).text, shape_text(&product->shape).text));
    Axes axes[2];
    node_axes(product, &axes[0]);
    node_axes(addend, &axes[1]);
    bool agree = axes_check_order(&axes[0], "the product", &axes[1], label, graph->error);
    return object_of(agree ? addend : NULL);
}

const Function MATMUL_FUNCTIONS[] = {
    {"@", "a b", .build = build_matmul},
    {"matmul", "a b", .build = build_matmul},
    {"_gemm", "a b transpose_a transpose_b", .build = build_gemm},
    {"_addend", "c product", .build = build_addend},
    {0},
};
