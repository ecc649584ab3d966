#include "pipeline/fft/plan.h"

#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "kernels/host/transform.h"
#include "kernels/operators.h"
#include "pipeline/fft/blocks.h"

#include <stdlib.h>

enum { RING_SHARE = 4 };

typedef struct {
    Plan base;
    FftSchedule schedule;
    Program program[FFT_PROGRAMS];
} Fft;

Transform fft_transform(bool inverse, bool real, DType argument, DType wanted)
{
    DType part = dtype_part(argument);
    bool is_single =
        (part == DTYPE_FLOAT16 || part == DTYPE_FLOAT32) && dtype_part(wanted) != DTYPE_FLOAT64;
    TransformKind half = inverse ? TRANSFORM_HALF_TO_REAL : TRANSFORM_REAL_TO_HALF;
    return (Transform){is_single ? DTYPE_FLOAT32 : DTYPE_FLOAT64, inverse,
                       real ? half : TRANSFORM_COMPLEX, .most_lines = 1};
}

Value fft_scale(const Transform *transform, Expression *expression, Value element)
{
    if (!transform->inverse)
        return element;
    Value scale = expression_real(expression, 1.0 / (double)transform_points(transform));
    if (!dtype_is_complex(element.dtype))
        return expression_binary(expression, "*", element, scale);
    Value real =
        expression_binary(expression, "*", expression_real_part(expression, element), scale);
    Value imaginary =
        expression_binary(expression, "*", expression_imaginary_part(expression, element), scale);
    return expression_complex(expression, real, imaginary, element.dtype);
}

static void build_load(Program *program, const Source *source, const Transform *transform)
{
    Expression load = expression_begin(program, transform_input(transform).dtype, OVERFLOW_WRAP);
    expression_store(&load, expression_input(&load, source->dtype, source->swapped, 0));
}

static bool build_emit(Program *program, const FftJob *job, const Transform *transform,
                       DType *stored, Error *error)
{
    Expression emit = expression_begin(program, job->dtype, job->overflow);
    emit.fill = &job->fill;
    Value value = expression_input(&emit, transform_output(transform).dtype, false, 0);
    *stored = expression_store(&emit, fft_scale(transform, &emit, value));
    return expression_check(&emit, error);
}

static bool fft_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    return fft_choose_blocks(plan, &((Fft *)plan)->schedule, sink, budget, error);
}

static bool fft_next(Plan *plan, Tile *tile)
{
    return fft_schedule_next(&((Fft *)plan)->schedule, plan, tile);
}

static bool measure(FftSchedule *schedule, const FftJob *job, Error *error)
{
    Source *source = job->source;
    Shape shape = source_shape(source);
    int axis = job->axis;
    int64_t extent = shape.dim[axis];
    *schedule = (FftSchedule){
        source, index_map_broadcast(&source->shape, source->reversed, shape.rank), axis,
        fft_transform(job->inverse, job->real, source->dtype, job->dtype), .lines = shape};
    schedule->transform.rank = 1;
    schedule->transform.length[0] = job->length;
    schedule->taken = min64(extent, transform_input(&schedule->transform).extent);
    schedule->lines.dim[axis] = 1;
    bool streams = schedule->taken == extent && index_map_is_in_order(&schedule->map, &shape);
    return streams || source_spool(source, error);
}

static bool describe(Fft *self, const FftJob *job, Result *result, Error *error)
{
    FftSchedule *schedule = &self->schedule;
    const Transform *transform = &schedule->transform;
    int64_t given = transform_output(transform).extent;
    self->base.work = (Work){self->program, FFT_PROGRAMS, schedule->lines.rank,
                             .transform = transform, .transforms = 1};
    build_load(&self->program[PROGRAM_LOAD], job->source, transform);
    result->shape = schedule->lines;
    result->shape.dim[schedule->axis] = given;
    result->inherited = inherited_storage(&job->source, 1, &result->shape);
    return build_emit(&self->program[PROGRAM_EMIT], job, transform, &result->dtype, error);
}

static Demand demand_of(const Fft *self, const Result *result)
{
    const FftSchedule *schedule = &self->schedule;
    const Transform *transform = &schedule->transform;
    int64_t lines = shape_elements(&schedule->lines);
    double taken = (double)lines * (double)schedule->taken;
    double given = (double)shape_elements(&result->shape);
    TransformCost cost = host_transform_cost(transform, 1);
    int64_t least = fft_line_bytes(transform) + cost.tables + cost.line;
    Demand demand = {
        .passes = 1,
        .host_seconds = (double)lines * host_seconds_per_line(transform) +
                        taken * host_seconds_per_element(&self->program[PROGRAM_LOAD]) +
                        given * host_seconds_per_element(&self->program[PROGRAM_EMIT]),
        .bytes_read = taken * source_element_size(schedule->source),
        .bytes_written = given * dtype_size(result->dtype),
        .most_threads = lines,
        .host_bytes = 2 * least,
        .source = self->base.source,
        .sources = 1,
        .launches[LAUNCH_TRANSFORM] = 1,
    };
    work_add_needs(&self->base.work, &demand.needs);
    return demand;
}

Plan *fft_plan(const FftJob *job, Result *result, Demand *demand, Error *error)
{
    static const PlanOps OPS = {.arrange = fft_arrange, .next = fft_next};
    Fft *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Plan *plan = &self->base;
    *plan = (Plan){&OPS, .most_launches = FFT_LAUNCHES_PER_TILE, .ring_share = RING_SHARE};
    plan_add_source(plan, job->source);
    if (!measure(&self->schedule, job, error) || !describe(self, job, result, error)) {
        free(self);
        return NULL;
    }
    *demand = demand_of(self, result);
    return plan;
}
