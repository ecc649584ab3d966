/* numpy.fft. A node transforms along one axis, and pipeline/fft/ plans its blocks. */
#include "core/sizes.h"
#include "pipeline/ops/ops.h"
#include "pipeline/shard/fft_share.h"

#include <inttypes.h>
#include <stdlib.h>

#define LONGEST_TRANSFORM (INT64_C(1) << 40)

/* A function's variant has these bits, and above them its count of axes: 0 for all. */
enum { INVERSE = 1, REAL = 2, ONE_AXIS = 4, TWO_AXES = 8 };

typedef struct {
    int64_t length; /* NumPy's n */
    int axis;
    int kind; /* INVERSE and REAL */
} Fourier;

typedef struct {
    Stage base;
    FftJob job;
    Plan *plan;
} FourierStage;

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const Fourier *fourier = node->parameters;
    if (fourier->length < 1 || fourier->length > LONGEST_TRANSFORM)
        return graph_fail(graph, ERROR_DATA, "%s: there is no transform of length %" PRId64 "%s",
                          node_label(node->input[0], "the array"), max64(fourier->length, 0),
                          graph->rules.script->is_internal ? "; see --length" : "");
    node_axes(node->input[0], axes);
    /* Frequencies are not the times or places that the axis had. */
    axes->axis[fourier->axis] =
        (Axis){.extent = fourier->kind == REAL ? fourier->length / 2 + 1 : fourier->length};
    return true;
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return job_run(job, ((FourierStage *)stage)->plan, sink, error);
}

static Share *share(Stage *stage, const OutputOptions *output, Culprits *culprits, Error *error)
{
    (void)culprits;
    return fft_share_open(&((FourierStage *)stage)->job, &stage->result, output, error);
}

static void close_stage(Stage *stage)
{
    free(((FourierStage *)stage)->plan);
    free(stage);
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    static const StageOps OPS = {run, share, close_stage};
    const Fourier *fourier = node->parameters;
    Graph *graph = planner->graph;
    Source *source = planner_input(planner, node->input[0]);
    if (source && fourier->kind == REAL && dtype_is_complex(source->dtype)) {
        const Script *script = graph->rules.script;
        graph_fail(graph, ERROR_DATA, "%s: is complex, and %s", source->label,
                   script->is_internal ? "--real takes real numbers; drop --real"
                                       : "rfft takes real numbers; use fft");
        source = NULL;
        script_point_at(script, node->column, graph->error);
    }
    FourierStage *self = source ? allocate(sizeof *self, graph->error) : NULL;
    if (!self)
        return NULL;
    self->base.ops = &OPS;
    self->job = (FftJob){source,
                         fourier->axis,
                         fourier->length,
                         fourier->kind & INVERSE,
                         fourier->kind & REAL,
                         storing_dtype(storing, fourier->kind != (REAL | INVERSE)),
                         storing->is_intermediate ? OVERFLOW_ERROR : storing->overflow,
                         storing->fill};
    self->plan = fft_plan(&self->job, &self->base.result, &self->base.demand, graph->error);
    if (self->plan)
        return &self->base;
    free(self);
    return NULL;
}

static bool read_axes(Call *call, const Node *x, const Shape *lengths, AxisList *axes)
{
    int count = call->function->variant / ONE_AXIS;
    count = count ? count : lengths->rank ? lengths->rank : x->shape.rank;
    if (!object_is_given(&call->argument[2]) && count > x->shape.rank)
        return graph_fail(call->graph, ERROR_DATA, "there is no axis %d in shape %s", -count,
                          shape_text(&x->shape).text);
    *axes = last_axes(x, (int)min64(count, x->shape.rank));
    if (call->function->variant & ONE_AXIS)
        return call_axis(call, &call->argument[2], x, 0, axes->axis);
    return call_axes(call, &call->argument[2], x, 0, axes) &&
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
    static const Op OP = {"transform", infer, .open_stage = open_stage};
    int kind = call->function->variant & (INVERSE | REAL);
    Node *x = call_array(call, &call->argument[0]);
    Shape lengths = {0};
    AxisList axes;
    if (!x || !call_integers(call, &call->argument[1], "a length", &lengths))
        return object_of(NULL);
    if (!read_axes(call, x, &lengths, &axes)) {
        if (call->graph->rules.script->is_internal)
            graph_fail(call->graph, ERROR_DATA, "%s: %s", x->label, call->graph->error->message);
        return object_of(NULL);
    }
    double points = 1;
    /* The real transform is along the last axis: it comes first, and its inverse last. */
    for (int step = 0; x && step < axes.count; step++) {
        int i = kind == (REAL | INVERSE) ? step : axes.count - 1 - step;
        int64_t extent = x->shape.dim[axes.axis[i]];
        Fourier fourier = {extent, axes.axis[i], i == axes.count - 1 ? kind : kind & INVERSE};
        if (lengths.rank > 0)
            fourier.length = lengths.dim[i];
        else if (fourier.kind == (REAL | INVERSE))
            fourier.length = 2 * (extent - 1);
        points *= (double)fourier.length;
        x = graph_add(call->graph, &OP, &x, 1, &fourier, sizeof fourier);
    }
    return object_of(normalise(call, x, points));
}

static Object build_shift(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    AxisList axes = x ? last_axes(x, x->shape.rank) : (AxisList){0};
    if (!x || !call_axes(call, &call->argument[1], x, 0, &axes))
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
