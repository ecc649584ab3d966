/* numpy.fft. A node transforms along up to three axes, and is fused as a spanning term. Where its
 * lines do not fit a tile it goes one axis at a time, and pipeline/fft/ plans its blocks. */
#include "core/sizes.h"
#include "kernels/host/transform.h"
#include "kernels/opencl/transform.h"
#include "pipeline/fft/plan.h"
#include "pipeline/graph/fused_stage.h"
#include "pipeline/graph/line_input.h"
#include "pipeline/graph/span_fit.h"
#include "pipeline/ops/ops.h"
#include "pipeline/run/account.h"

#include <inttypes.h>
#include <stdlib.h>

#define LONGEST_TRANSFORM (INT64_C(1) << 40)

/* A function's variant has these bits, and above them its count of axes: 0 for all. A node's has
 * the first two. */
enum { INVERSE = 1, REAL = 2, ONE_AXIS = 4, TWO_AXES = 8 };

typedef struct {
    Stage base;
    FftJob job;
    Plan *plan;
    Box lines; /* of a shard */
} FourierStage;

static const Op FOURIER;

static const Spanning *fourier_of(const Node *node)
{
    return &((const Fused *)node->parameters)->spanning;
}

static Transform transform_of(const Spanning *self, DType argument, DType wanted)
{
    Transform transform =
        fft_transform(self->variant & INVERSE, self->variant & REAL, argument, wanted);
    transform.rank = self->axes;
    memcpy(transform.length, self->length, sizeof transform.length);
    return transform;
}

static bool check_argument(const Spanning *self, DType argument, Error *error)
{
    return self->variant != REAL || !dtype_is_complex(argument) ||
           fail(error, ERROR_DATA, "%s: is complex, and %s", self->label,
                self->is_command ? "--real takes real numbers; drop --real"
                                 : "rfft takes real numbers; use fft");
}

static bool choose_kernel(const Spanning *self, DType argument, DType wanted, LineKernel *kernel,
                          Error *error)
{
    Transform transform = transform_of(self, argument, wanted);
    *kernel = (LineKernel){transform_input(&transform).dtype, transform_output(&transform).dtype,
                           host_seconds_per_line(&transform), LAUNCH_TRANSFORM, transform};
    return check_argument(self, argument, error);
}

static Value finish(const Spanning *self, Expression *expression, Value element)
{
    Transform transform = transform_of(self, element.dtype, DTYPE_NONE);
    return fft_scale(&transform, expression, element);
}

static int64_t working_bytes(const Spanning *self)
{
    Transform transform = transform_of(self, DTYPE_FLOAT64, DTYPE_NONE);
    TransformCost host = host_transform_cost(&transform, 1);
    TransformCost device = device_transform_cost(&transform, 1);
    return max64(host.tables + host.line, device.tables + device.line);
}

static void write_call(const Spanning *self, const char *argument, Text *out)
{
    text_printf(out, "%s%sfftn(%s, (", self->variant & INVERSE ? "i" : "",
                self->variant & REAL ? "r" : "", argument);
    for (int i = 0; i < self->axes; i++)
        text_printf(out, "%" PRId64 ",", self->length[i]);
    text_add(out, "), (");
    for (int i = 0; i < self->axes; i++)
        text_printf(out, "%d,", self->axis[i]);
    text_add(out, "))");
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const Spanning *fourier = fourier_of(node);
    node_axes(node->input[0], axes);
    for (int i = 0; i < fourier->axes; i++) {
        int64_t length = fourier->length[i];
        if (length < 1 || length > LONGEST_TRANSFORM)
            return graph_fail(graph, ERROR_DATA,
                              "%s: there is no transform of length %" PRId64 "%s", fourier->label,
                              max64(length, 0), fourier->is_command ? "; see --length" : "");
        /* Frequencies are not the times or places that the axis had. */
        axes->axis[fourier->axis[i]] = (Axis){.extent = fourier->given[i]};
    }
    return true;
}

static Node *add_node(Graph *graph, Node *x, int kind, const int *axis, const int64_t *length,
                      int axes)
{
    static const SpanningOps OPS = {choose_kernel, finish, working_bytes, write_call};
    Fused fused = {{.kind = TERM_SPANNING},
                   .spanning = {&OPS, kind, axes, .label = node_label(x, "the array"),
                                .is_command = graph->rules.script->is_internal}};
    Spanning *own = &fused.spanning;
    for (int i = 0; i < axes; i++) {
        own->axis[i] = axis[i];
        own->length[i] = own->taken[i] = own->given[i] = length[i];
    }
    if (kind & REAL)
        (kind & INVERSE ? own->taken : own->given)[axes - 1] = length[axes - 1] / 2 + 1;
    return graph_add(graph, &FOURIER, &x, 1, &fused, sizeof fused);
}

/* Transforms along the axes, at most `together` to a node. The real transform is along the last of
 * them: it comes first, and its inverse last. */
static Node *add_nodes(Graph *graph, Node *x, int kind, const int *axis, const int64_t *length,
                       int axes, int together)
{
    int nodes = (axes + together - 1) / together;
    for (int step = 0; x && step < nodes; step++) {
        int end = axes - together * (kind == (REAL | INVERSE) ? nodes - 1 - step : step);
        int first = end > together ? end - together : 0;
        x = add_node(graph, x, end == axes ? kind : kind & INVERSE, axis + first, length + first,
                     end - first);
    }
    return x;
}

static bool fits_tile(const Graph *graph, const Node *node)
{
    return spans_fit(graph, &node, 1);
}

static Node *rewrite(Graph *graph, Node *node)
{
    const Spanning *own = fourier_of(node);
    if (own->axes == 1 || fits_tile(graph, node))
        return node;
    graph->column = node->column;
    return add_nodes(graph, node->input[0], own->variant, own->axis, own->length, own->axes, 1);
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return job_run(job, ((FourierStage *)stage)->plan, sink, error);
}

/* The space has the axes that lie across the lines, the slowest in storage first. */
static bool describe(Stage *stage, Space *space, Error *error)
{
    (void)error;
    const FftJob *job = &((FourierStage *)stage)->job;
    const Shape *shape = &job->source->shape;
    IndexMap to_array = {.source_rank = shape->rank};
    for (int stored = 0; stored < shape->rank; stored++) {
        int own = source_stored_axis(job->source, stored);
        if (own != job->axis && shape->dim[stored] > 1) {
            space_add_axis(space, shape->dim[stored]);
            index_map_add_axis(&to_array, own, 1);
        }
    }
    space->result = index_map_inverse(&to_array);
    space->array[space->arrays++] = (SpaceArray){job->source, space->result, NULL};
    return true;
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    FourierStage *self = (FourierStage *)stage;
    self->lines = space_box(&narrowing->box, &narrowing->space->result, &stage->result.shape);
    self->job.source = narrowing->window[0];
    free(self->plan);
    if ((self->plan = fft_plan(&self->job, &(Result){0}, &stage->demand, error)))
        self->plan->origin = self->lines.start;
    return self->plan != NULL;
}

static void close_stage(Stage *stage)
{
    free(((FourierStage *)stage)->plan);
    free(stage);
}

/* A line that cannot fit is refused, and should not be copied first. */
static Source *open_lines(Planner *planner, Node *node, int axis)
{
    enum { LEAST_BYTES_PER_ELEMENT = 24 };
    Source *source = planner_input(planner, node);
    int64_t longest = memory_target(planner->graph->rules.settings) / LEAST_BYTES_PER_ELEMENT;
    if (!source || node->shape.dim[axis] > longest)
        return source;
    planner_expect_lines(planner, source, 1U << axis);
    int64_t at_once = lines_in_tile(planner->graph, source, node->shape.dim[axis]);
    return lines_are_worth_copying(planner, source, 1U << axis, at_once)
               ? planner_copy_lines(planner, node, 1U << axis)
               : source;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    static const CuttingOps CUTTING = {describe, .narrow = narrow};
    static const StageOps OPS = {run, close_stage, .cutting = &CUTTING};
    Graph *graph = planner->graph;
    if (!(node = rewrite(graph, node)))
        return NULL;
    if (fits_tile(graph, node))
        return fused_stage_open(planner, node, storing);
    const Spanning *fourier = fourier_of(node);
    Source *source = open_lines(planner, node->input[0], fourier->axis[0]);
    if (source && !check_argument(fourier, source->dtype, graph->error)) {
        source = NULL;
        script_point_at(graph->rules.script, node->column, graph->error);
    }
    FourierStage *self = source ? allocate(sizeof *self, graph->error) : NULL;
    if (!self)
        return NULL;
    self->base.ops = &OPS;
    self->base.written_lines = 1U << fourier->axis[0];
    self->job = (FftJob){source,
                         fourier->axis[0],
                         fourier->length[0],
                         fourier->variant & INVERSE,
                         fourier->variant & REAL,
                         storing_dtype(storing, fourier->variant != (REAL | INVERSE)),
                         storing->is_intermediate ? OVERFLOW_ERROR : storing->overflow,
                         storing->fill};
    self->plan = fft_plan(&self->job, &self->base.result, &self->base.demand, graph->error);
    if (self->plan)
        return &self->base;
    free(self);
    return NULL;
}

static const Op FOURIER = {"transform",          infer,
                           .equal = fused_equal, .rewrite = rewrite,
                           .is_fused = true,     .open_stage = open_stage};

static bool read_lengths(Call *call, Shape *lengths)
{
    const Object *given = &call->argument[1];
    if (call->function->variant & ONE_AXIS && object_is_sequence(given))
        return call_expected(call, given, "one length; fftn takes several");
    return call_integers(call, given, "a length", lengths);
}

static bool read_axes(Call *call, const Node *x, const Shape *lengths, AxisList *axes)
{
    int count = call->function->variant / ONE_AXIS;
    count = count ? count : lengths->rank ? lengths->rank : x->shape.rank;
    if (!object_is_given(&call->argument[2]) && count > x->shape.rank)
        return call_lacks_axis(call, x, -count);
    *axes = last_axes(x, (int)min64(count, x->shape.rank));
    if (call->function->variant & ONE_AXIS)
        return call_axis(call, &call->argument[2], x, 0, axes->axis);
    /* NumPy transforms a repeated axis again, but in --axis that is a slip. */
    bool is_command = call->graph->rules.script->is_internal;
    return (is_command ? call_axes : call_any_axes)(call, &call->argument[2], x, 0, axes) &&
           (lengths->rank == 0 || lengths->rank == axes->count ||
            call_expected(call, &call->argument[1], "a length for each axis"));
}

/* NumPy's default leaves a transform as it is, and divides its inverse by the points. */
static Node *normalise(Call *call, Node *node, double points)
{
    static const char *const NORMS[] = {"backward", "ortho", "forward", NULL};
    int norm = 0;
    if (!node || !call_word(call, &call->argument[3], NORMS, &norm))
        return NULL;
    const char *op = call->function->variant & INVERSE ? "*" : "/";
    return norm == 0 ? node
                     : graph_binary(call->graph, op, node,
                                    graph_real(call->graph, norm == 1 ? sqrt(points) : points));
}

static Object build_transform(Call *call)
{
    int kind = call->function->variant & (INVERSE | REAL);
    Node *x = call_array(call, &call->argument[0]);
    Shape lengths = {0};
    AxisList axes = {0};
    if (!x || !read_lengths(call, &lengths))
        return object_of(NULL);
    if (!read_axes(call, x, &lengths, &axes)) {
        if (call->graph->rules.script->is_internal)
            graph_fail(call->graph, ERROR_DATA, "%s: %s", x->label, call->graph->error->message);
        return object_of(NULL);
    }
    double points = 1;
    for (int i = 0; i < axes.count; i++) {
        int64_t extent = x->shape.dim[axes.axis[i]];
        if (lengths.rank == 0)
            lengths.dim[i] =
                kind == (REAL | INVERSE) && i == axes.count - 1 ? 2 * (extent - 1) : extent;
        else if (lengths.dim[i] == -1 && !(call->function->variant & ONE_AXIS))
            lengths.dim[i] = extent;
        points *= (double)lengths.dim[i];
    }
    int together = axis_list_repeat(&axes) < 0 ? MAX_LINE_AXES : 1;
    x = add_nodes(call->graph, x, kind, axes.axis, lengths.dim, axes.count, together);
    return object_of(normalise(call, x, points));
}

static Object build_shift(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    AxisList axes = x ? last_axes(x, x->shape.rank) : (AxisList){0};
    if (!x || !call_any_axes(call, &call->argument[1], x, 0, &axes))
        return object_of(NULL);
    for (int i = 0; x && i < axes.count; i++) {
        int64_t half = x->shape.dim[axes.axis[i]] / 2;
        x = graph_roll(call->graph, x, axes.axis[i], call->function->variant ? -half : half);
    }
    return object_of(x);
}

#define ALONG_ONE "x n= axis= norm="
#define ALONG_MANY "x s= axes= norm="

const Function FOURIER_FUNCTIONS[] = {
    {"fft", ALONG_ONE, build_transform, .variant = ONE_AXIS},
    {"ifft", ALONG_ONE, build_transform, .variant = ONE_AXIS | INVERSE},
    {"rfft", ALONG_ONE, build_transform, .variant = ONE_AXIS | REAL},
    {"irfft", ALONG_ONE, build_transform, .variant = ONE_AXIS | REAL | INVERSE},
    {"fft2", ALONG_MANY, build_transform, .variant = TWO_AXES},
    {"ifft2", ALONG_MANY, build_transform, .variant = TWO_AXES | INVERSE},
    {"rfft2", ALONG_MANY, build_transform, .variant = TWO_AXES | REAL},
    {"irfft2", ALONG_MANY, build_transform, .variant = TWO_AXES | REAL | INVERSE},
    {"fftn", ALONG_MANY, build_transform, .variant = 0},
    {"ifftn", ALONG_MANY, build_transform, .variant = INVERSE},
    {"rfftn", ALONG_MANY, build_transform, .variant = REAL},
    {"irfftn", ALONG_MANY, build_transform, .variant = REAL | INVERSE},
    {"fftshift", "x axes=", build_shift, .variant = 0},
    {"ifftshift", "x axes=", build_shift, .variant = INVERSE},
    {0},
};
