/* Every kind is a complex transform of whole lines. A real input gets zeros as its imaginary parts,
 * and rfft keeps half of the result. irfft leaves the other half of its input zero, halves the two
 * values that have no mirror image, and doubles the real part of the result. VkFFT's real
 * transforms are not used: they pair lines up, so that a NaN or a far larger value in one spoils
 * the other. */
#include "pipeline/fft/plan.h"

#include "core/sizes.h"
#include "kernels/operators.h"
#include "pipeline/fft/schedule.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { RING_SHARE = 4 };
/* Across an earlier axis, so many lines make the runs in the files long enough. */
enum { LINES_ACROSS = 16384 };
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

/* VkFFT's working copies of each line, and its tables. A length with a prime factor over 13 takes
 * Bluestein's way, through a power of two. */
typedef struct {
    int64_t line, tables;
} Scratch;

static Scratch scratch_bytes(const TransformWork *work)
{
    int64_t rest = work->length;
    for (int prime = 2; prime <= 13; prime++)
        while (rest % prime == 0)
            rest /= prime;
    int64_t size = dtype_size(work->dtype);
    if (rest == 1)
        return (Scratch){work->length * size, 2 * work->length * size};
    int64_t padded = INT64_C(2) << (64 - __builtin_clzll((uint64_t)work->length));
    return (Scratch){2 * padded * size, 5 * padded * size};
}

/* How many lines the engine's memory holds. */
static bool count_lines(const Fft *self, const Budget *budget, int64_t *lines, Error *error)
{
    const TransformWork *work = &self->base.work.transforms;
    Scratch scratch = scratch_bytes(work);
    int64_t line = work->length * dtype_size(work->dtype);
    *lines = min64((budget->resident - scratch.tables) / (line + scratch.line),
                   budget->largest_buffer / scratch.line);
    const char *label = self->schedule.source->label;
    if (scratch.line > budget->largest_buffer)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: one transform of length %" PRId64
                    " needs %s of device memory in one piece, but the device allows only %s",
                    label, work->length, size_text(scratch.line).text,
                    size_text(budget->largest_buffer).text);
    int64_t needed = line + scratch.line + scratch.tables;
    /* The ring has its share too, and a device in host memory has that twice. */
    int64_t advised = divide_up(budget->in_host_memory ? 2 * needed : needed + needed / 3, MIB) + 1;
    if (*lines < 1)
        return fail(
            error, ERROR_UNAVAILABLE,
            "%s: one transform of length %" PRId64
            " needs %s of device memory, and has %s; give %s %" PRId64 "M if there is so much",
            label, work->length, size_text(needed).text, size_text(max64(budget->resident, 0)).text,
            budget->in_host_memory ? "--memory, and any --device-memory, as" : "--device-memory",
            advised);
    /* VkFFT works its tables out on the host. */
    return budget->in_host_memory || scratch.tables / 2 <= max64(budget->spare_host, MIB) ||
           fail(error, ERROR_UNAVAILABLE,
                "%s: a transform of length %" PRId64 " needs --memory %" PRId64 "M for its tables",
                label, work->length, divide_up(scratch.tables, MIB));
}

static Shape choose_block(const Fft *self, const Sink *sink, const Budget *budget, int64_t most)
{
    const FftSchedule *schedule = &self->schedule;
    int64_t across = fft_lines_across(schedule);
    int64_t line = schedule->length * schedule->element_size;
    TileWishes wishes = {max64(budget->chunk_bytes / line, 1), most, .in_order = sink->sequential};
    tile_wishes_add(&wishes, sink->chunks);
    tile_wishes_add_source(&wishes, schedule->source, &schedule->map);
    for (int i = 0; i < wishes.grains; i++)
        wishes.grain[i].dim[schedule->axis] = 1;
    wishes.target = max64(wishes.target, wishes.in_order ? across : min64(across, LINES_ACROSS));
    Shape block = choose_tile(&schedule->lines, &wishes);
    /* A stream needs all the lines that lie side by side, even where whole chunks fall short. */
    for (int axis = schedule->axis + 1; wishes.in_order && axis < block.rank; axis++)
        block.dim[axis] = schedule->lines.dim[axis];
    return block;
}

static bool settle_block(Fft *self, const Sink *sink, const Budget *budget, Error *error)
{
    FftSchedule *schedule = &self->schedule;
    int64_t most;
    if (!count_lines(self, budget, &most, error))
        return false;
    bool in_order = fft_lines_across(schedule) <= most;
    if (!in_order && sink->sequential)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: along this axis the result cannot be made in order within the memory; "
                    "write it to an HDF5, .npy or raw file, or raise --memory and --device-memory",
                    schedule->source->label);
    if (!in_order && !source_spool(schedule->source, error))
        return false;
    schedule->block = choose_block(self, sink, budget, most);
    return true;
}

static Shape choose_piece(const Shape *box, TileWishes wishes, int64_t element_bytes,
                          const Budget *budget)
{
    wishes.target = max64(budget->chunk_bytes / element_bytes, 1);
    wishes.limit = clamp64(budget->largest_tile / 2 / element_bytes, 1, MAX_SWEEP_ELEMENTS);
    bool is_small = shape_elements(box) <= min64(4 * wishes.target, wishes.limit);
    return is_small ? *box : choose_tile(box, &wishes);
}

static bool fft_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    Fft *self = (Fft *)plan;
    FftSchedule *schedule = &self->schedule;
    if (shape_elements(&schedule->lines) == 0)
        return true;
    if (!settle_block(self, sink, budget, error))
        return false;
    Shape taken = schedule->block;
    Shape given = schedule->block;
    taken.dim[schedule->axis] = max64(schedule->taken, 1);
    given.dim[schedule->axis] = schedule->given;
    TileWishes reading = {0};
    TileWishes writing = {.in_order = sink->sequential};
    tile_wishes_add_source(&reading, schedule->source, &schedule->map);
    tile_wishes_add(&writing, sink->chunks);
    int64_t stored = dtype_size(schedule->source->dtype);
    schedule->load = choose_piece(&taken, reading, stored, budget);
    schedule->emit =
        choose_piece(&given, writing, dtype_size(sink->dtype) + sink->encoded_bytes, budget);
    int64_t tiles = tile_count(&taken, &schedule->load) + tile_count(&given, &schedule->emit) - 1;
    plan->slot =
        (RingSize){(int)min64(tiles * tile_count(&schedule->lines, &schedule->block), INT32_MAX),
                   shape_elements(&schedule->load) * stored,
                   shape_elements(&schedule->emit) * dtype_size(sink->dtype)};
    plan->keeps_to_one_device = tiles > 1;
    plan->cuts_chunks = true;

    TransformWork *work = &plan->work.transforms;
    work->lines = shape_elements(&schedule->block);
    Scratch scratch = scratch_bytes(work);
    work->scratch_bytes = work->lines * scratch.line + scratch.tables;
    plan->work.resident_bytes[BUFFER_LINES] = work->lines * work->length * schedule->element_size;
    snprintf(plan->notes, sizeof plan->notes,
             "%" PRId64 " transforms of length %" PRId64 " at a time, in %" PRId64 " tile%s",
             work->lines, work->length, tiles, tiles > 1 ? "s" : "");
    fft_schedule_start(schedule);
    return true;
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
           build_emit(&self->program[PROGRAM_STORE], job, &work->transforms, &result->dtype, error);
}

Plan *fft_plan(const FftJob *job, Result *result, Demand *demand, Error *error)
{
    static const PlanOps OPS = {.arrange = fft_arrange, .next = fft_next};
    if (transforms_version() == 0) {
        error_set(error, ERROR_UNAVAILABLE,
                  "this build has no fft; install libvkfft-dev, and build gpuproc again");
        return NULL;
    }
    Fft *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Plan *plan = &self->base;
    *plan = (Plan){&OPS, .most_sweeps = FFT_SWEEPS_PER_TILE, .ring_share = RING_SHARE};
    plan_add_source(plan, job->source);
    if (!source_learn_length(job->source, error) || !measure(&self->schedule, job, error) ||
        !describe(self, job, result, error)) {
        free(self);
        return NULL;
    }
    *demand = (Demand){.passes = 1, .source = plan->source, .sources = 1, .needs_device = true};
    work_add_needs(&plan->work, &demand->needs);
    return plan;
}
