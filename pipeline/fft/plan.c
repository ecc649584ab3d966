/* Every kind is a complex transform of whole lines. A real input gets zeros as its imaginary parts,
 * and rfft keeps half of the result. irfft leaves the other half of its input zero, halves the two
 * values that have no mirror image, and doubles the real part of the result. VkFFT's real
 * transforms are not used: they pair lines up, so that a NaN or a far larger value in one spoils
 * the other. */
#include "pipeline/fft/plan.h"

#include "core/sizes.h"
#include "kernels/operators.h"
#include "pipeline/fft/blocks.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RING_SHARE = 4 };
#define LONGEST_TRANSFORM (INT64_C(1) << 40)

typedef struct {
    Plan base;
    FftSchedule schedule;
    Program program[FFT_PROGRAMS];
} Fft;

static void build_load(Program *program, const Source *source, DType complex_dtype, bool unmirrored)
{
    Expression expression = expression_begin(program, complex_dtype, OVERFLOW_WRAP);
    Value value = expression_input(&expression, source->dtype, source->swapped, 0);
    if (unmirrored && dtype_is_complex(value.dtype))
        value = expression_real_part(&expression, value);
    if (unmirrored)
        value = expression_binary(&expression, "*", value, expression_real(&expression, 0.5));
    expression_store(&expression, value);
}

static bool build_emit(Program *program, const FftJob *job, const TransformWork *work,
                       DType *stored, Error *error)
{
    Expression emit = expression_begin(program, job->dtype, job->overflow);
    emit.fill = &job->fill;
    Value value = expression_input(&emit, work->dtype, false, 0);
    if (job->inverse) {
        Value scale = expression_real(&emit, (job->real ? 2.0 : 1.0) / (double)work->length);
        Value real = expression_binary(&emit, "*", expression_real_part(&emit, value), scale);
        Value imaginary =
            expression_binary(&emit, "*", expression_imaginary_part(&emit, value), scale);
        value = job->real ? real : expression_complex(&emit, real, imaginary, work->dtype);
    }
    *stored = expression_store(&emit, value);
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
    int axis = job->axis + (job->axis < 0 ? shape.rank : 0);
    if (axis < 0 || axis >= shape.rank)
        return fail(error, ERROR_DATA, "%s: there is no axis %d in shape %s", source->label,
                    job->axis, shape_text(&shape).text);
    if (job->real && !job->inverse && dtype_is_complex(source->dtype))
        return fail(error, ERROR_DATA, "%s: is complex, and --real takes real numbers; drop --real",
                    source->label);
    bool is_half = job->real && job->inverse;
    int64_t extent = shape.dim[axis];
    int64_t length = job->length ? job->length : is_half ? 2 * (extent - 1) : extent;
    if (length < 1 || length > LONGEST_TRANSFORM)
        return fail(error, ERROR_DATA,
                    "%s: there is no transform of length %" PRId64 "; see --length", source->label,
                    max64(length, 0));
    *schedule = (FftSchedule){source,
                              axis_map_broadcast(&source->shape, source->reversed, shape.rank),
                              axis,
                              length,
                              .taken = min64(extent, is_half ? length / 2 + 1 : length),
                              .given = job->real && !job->inverse ? length / 2 + 1 : length,
                              .is_half = is_half,
                              .lines = shape};
    schedule->lines.dim[axis] = 1;
    bool streams = schedule->taken == extent && axis_map_is_in_order(&schedule->map, &shape);
    return streams || source_spool(source, error);
}

static bool describe(Fft *self, const FftJob *job, Result *result, Error *error)
{
    FftSchedule *schedule = &self->schedule;
    Work *work = &self->base.work;
    DType part = dtype_part(job->source->dtype);
    bool is_single =
        (part == DTYPE_FLOAT16 || part == DTYPE_FLOAT32) && dtype_part(job->dtype) != DTYPE_FLOAT64;
    *work = (Work){self->program, schedule->is_half ? FFT_PROGRAMS : PROGRAM_UNMIRRORED,
                   schedule->lines.rank,
                   .transforms = {is_single ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128, job->inverse,
                                  .length = schedule->length}};
    DType dtype = work->transforms.dtype;
    schedule->element_size = dtype_size(dtype);
    build_load(&self->program[PROGRAM_LOAD], job->source, dtype, false);
    build_load(&self->program[PROGRAM_UNMIRRORED], job->source, dtype, true);
    result->shape = schedule->lines;
    result->shape.dim[schedule->axis] = schedule->given;
    /* Frequencies are not the times or places that the axis had. */
    axes_of_source(&result->axes, job->source);
    result->axes.axis[schedule->axis] = (Axis){.extent = schedule->given};
    result->inherited = inherited_storage(&job->source, 1, &result->shape);
    return shape_check(&result->shape, "the result", error) &&
           build_emit(&self->program[PROGRAM_EMIT], job, &work->transforms, &result->dtype, error);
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
    if (!source_learn_length(job->source, error) || !measure(&self->schedule, job, error) ||
        !describe(self, job, result, error)) {
        free(self);
        return NULL;
    }
    *demand = (Demand){
        .passes = 1, .source = plan->source, .sources = 1, .launches[LAUNCH_TRANSFORM] = true};
    work_add_needs(&plan->work, &demand->needs);
    return plan;
}
