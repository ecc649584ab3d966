#include "pipeline/fft/blocks.h"

#include "core/number.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>

/* Across an earlier axis, so many lines make the runs in the files long enough. */
enum { LINES_ACROSS = 16384 };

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
static bool count_lines(const FftSchedule *schedule, const TransformWork *work,
                        const Budget *budget, int64_t *lines, Error *error)
{
    Scratch scratch = scratch_bytes(work);
    int64_t line = work->length * dtype_size(work->dtype);
    *lines = min64((budget->resident - scratch.tables) / (line + scratch.line),
                   budget->largest_buffer / scratch.line);
    const char *label = schedule->source->label;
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

static Shape choose_block(const FftSchedule *schedule, const Sink *sink, const Budget *budget,
                          int64_t most)
{
    int64_t across = fft_lines_across(schedule);
    int64_t line = schedule->length * schedule->element_size;
    TileConstraints constraints = {max64(budget->chunk_bytes / line, 1), most,
                                   .in_order = sink->sequential};
    constrain_to_chunks(&constraints, sink->chunks);
    constrain_to_source(&constraints, schedule->source, &schedule->map);
    for (int i = 0; i < constraints.grains; i++)
        constraints.grain[i].dim[schedule->axis] = 1;
    constraints.target =
        max64(constraints.target, constraints.in_order ? across : min64(across, LINES_ACROSS));
    Shape block = choose_tile(&schedule->lines, &constraints);
    /* A stream needs all the lines that lie side by side, even where whole chunks fall short. */
    for (int axis = schedule->axis + 1; constraints.in_order && axis < block.rank; axis++)
        block.dim[axis] = schedule->lines.dim[axis];
    return block;
}

static bool settle_block(FftSchedule *schedule, const TransformWork *work, const Sink *sink,
                         const Budget *budget, Error *error)
{
    int64_t most;
    if (!count_lines(schedule, work, budget, &most, error))
        return false;
    bool in_order = fft_lines_across(schedule) <= most;
    if (!in_order && sink->sequential)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: along this axis the result can be made in order only with %s of device "
                    "memory; write an HDF5, .npy or raw file, or raise %s",
                    schedule->source->label,
                    size_text(budget->resident / most * fft_lines_across(schedule)).text,
                    budget->in_host_memory ? "--memory to twice that" : "--device-memory");
    if (!in_order && !source_spool(schedule->source, error))
        return false;
    schedule->block = choose_block(schedule, sink, budget, most);
    return true;
}

static Shape choose_piece(const Shape *box, TileConstraints constraints, int64_t element_bytes,
                          const Budget *budget)
{
    constraints.target = max64(budget->chunk_bytes / element_bytes, 1);
    constraints.limit = clamp64(budget->largest_tile / 2 / element_bytes, 1, MAX_LAUNCH_ELEMENTS);
    bool is_small = shape_elements(box) <= min64(4 * constraints.target, constraints.limit);
    return is_small ? *box : choose_tile(box, &constraints);
}

bool fft_choose_blocks(Plan *plan, FftSchedule *schedule, const Sink *sink, const Budget *budget,
                       Error *error)
{
    TransformWork *work = &plan->work.transforms;
    if (shape_elements(&schedule->lines) == 0)
        return true;
    if (!settle_block(schedule, work, sink, budget, error))
        return false;
    Shape taken = schedule->block;
    Shape given = schedule->block;
    taken.dim[schedule->axis] = max64(schedule->taken, 1);
    given.dim[schedule->axis] = schedule->given;
    TileConstraints reading = {0};
    TileConstraints writing = {.in_order = sink->sequential};
    constrain_to_source(&reading, schedule->source, &schedule->map);
    constrain_to_chunks(&writing, sink->chunks);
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
