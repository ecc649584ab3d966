#include "pipeline/fft/blocks.h"

#include "core/number.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>

/* Across an earlier axis, so many lines make the runs in the files long enough. */
enum { LINES_ACROSS = 16384 };
/* A block goes in a slot if all its forms together take no more than so many transfers. */
enum { SLOT_CHUNKS = 16 };
/* The engine's working memory gets at least one part in so many, if it has a use for it. */
enum { SCRATCH_SHARE = 8 };

/* What the choices here rest on. */
typedef struct {
    FftSchedule *schedule;
    const Sink *sink;
    const Budget *budget;
    TransformCost cost;
    int64_t line; /* bytes, as in fft_line_bytes */
} Sizing;

static const char *memory_name(const Budget *budget)
{
    return budget->on_device ? "device memory" : "memory";
}

static bool check_one_line(const Sizing *sizing, Error *error)
{
    const Budget *budget = sizing->budget;
    const TransformCost *cost = &sizing->cost;
    const char *label = sizing->schedule->source->label;
    int64_t length = sizing->schedule->transform.length[0];
    int64_t piece = max64(cost->piece, sizing->line);
    if (piece > budget->largest_buffer)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: one transform of length %" PRId64
                    " needs %s of device memory in one piece, but the device allows only %s",
                    label, length, size_text(piece).text, size_text(budget->largest_buffer).text);
    int64_t needed = sizing->line + cost->line + cost->tables;
    /* The ring has its share too, and a device in host memory has that twice. */
    bool shares_host = budget->on_device && budget->in_host_memory;
    int64_t advised = divide_up(shares_host ? 2 * needed : needed + needed / 2, MIB) + 1;
    const char *option = shares_host         ? "--memory, and any --device-memory, as"
                         : budget->on_device ? "--device-memory"
                                             : "--memory";
    if (needed > budget->resident)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: one transform of length %" PRId64
                    " needs %s of %s, and has %s; give %s %" PRId64 "M if there is so much",
                    label, length, size_text(needed).text, memory_name(budget),
                    size_text(max64(budget->resident, 0)).text, option, advised);
    return budget->in_host_memory || cost->host_tables <= max64(budget->spare_host, MIB) ||
           fail(error, ERROR_UNAVAILABLE,
                "%s: a transform of length %" PRId64 " needs --memory %" PRId64 "M for its tables",
                label, length, divide_up(2 * cost->host_tables, MIB));
}

/* How many lines the engine's memory holds. */
static int64_t count_lines(const Sizing *sizing)
{
    const Budget *budget = sizing->budget;
    int64_t scratch =
        max64(sizing->cost.tables + sizing->cost.line, budget->resident / SCRATCH_SHARE);
    return max64(min64(budget->resident - scratch, budget->largest_buffer) / sizing->line, 1);
}

static int64_t stored_size(const FftSchedule *schedule)
{
    return dtype_size(schedule->source->dtype);
}

/* Lays a block of so many lines out in a slot. False if it is too large for one. */
static bool fit_in_slot(const Sizing *sizing, int64_t lines, FftPlaces *places, RingSize *slot)
{
    const FftSchedule *schedule = sizing->schedule;
    const Transform *transform = &schedule->transform;
    LineLayout input = transform_input(transform);
    LineLayout output = transform_output(transform);
    int64_t end = lines * schedule->taken * stored_size(schedule);
    places->input = places->output = (BufferPlace){BUFFER_INPUT, round_up(end, READ_ALIGNMENT)};
    end = places->input.offset + lines * input.bytes;
    if (transform->kind != TRANSFORM_COMPLEX) {
        places->output.offset = round_up(end, READ_ALIGNMENT);
        end = places->output.offset + lines * output.bytes;
    }
    int64_t results = lines * output.extent;
    *slot = (RingSize){0, end, results * dtype_size(sizing->sink->dtype)};
    int64_t bytes = end + slot->output_bytes + results * sizing->sink->encoded_bytes;
    return bytes <= sizing->budget->largest_tile &&
           bytes / SLOT_CHUNKS <= sizing->budget->chunk_bytes &&
           lines * transform->length[0] <= MAX_LAUNCH_ELEMENTS;
}

/* Slots work side by side. Lines that are too long for them can do so only within a block. */
static int64_t target_lines(const Sizing *sizing)
{
    const Transform *transform = &sizing->schedule->transform;
    int64_t line = max64(transform_input(transform).bytes, transform_output(transform).bytes);
    int64_t target = max64(sizing->budget->chunk_bytes / line, 1);
    if (fit_in_slot(sizing, 1, &(FftPlaces){0}, &(RingSize){0}))
        return target;
    int64_t fitting =
        (sizing->budget->resident - sizing->cost.tables) / (sizing->line + sizing->cost.line);
    return max64(target, min64(sizing->cost.useful_at_once, fitting));
}

static Shape choose_block(const Sizing *sizing, int64_t most)
{
    const FftSchedule *schedule = sizing->schedule;
    int64_t across = fft_lines_across(schedule);
    TileConstraints constraints = {target_lines(sizing), most,
                                   .in_order = sizing->sink->sequential};
    constrain_to_chunks(&constraints, sizing->sink->chunks);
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

static Shape choose_piece(const Shape *box, TileConstraints constraints, int64_t element_bytes,
                          const Budget *budget)
{
    constraints.target = max64(budget->chunk_bytes / element_bytes, 1);
    constraints.limit = clamp64(budget->largest_tile / 2 / element_bytes, 1, MAX_LAUNCH_ELEMENTS);
    bool is_small = shape_elements(box) <= min64(4 * constraints.target, constraints.limit);
    return is_small ? *box : choose_tile(box, &constraints);
}

/* Keeps the block with the engine, and cuts its `load` and `emit` into pieces. */
static void make_resident(Plan *plan, const Sizing *sizing, int64_t lines)
{
    FftSchedule *schedule = sizing->schedule;
    const Sink *sink = sizing->sink;
    const Transform *transform = &schedule->transform;
    int64_t offset = transform->kind == TRANSFORM_COMPLEX
                         ? 0
                         : round_up(lines * transform_input(transform).bytes, TRANSFORM_ALIGNMENT);
    schedule->places = (FftPlaces){{BUFFER_LINES, 0}, {BUFFER_LINES, offset}};
    plan->work.resident_bytes[BUFFER_LINES] = offset + lines * transform_output(transform).bytes;
    TileConstraints reading = {0};
    TileConstraints writing = {.in_order = sink->sequential};
    constrain_to_source(&reading, schedule->source, &schedule->map);
    constrain_to_chunks(&writing, sink->chunks);
    schedule->load = choose_piece(&schedule->load, reading, stored_size(schedule), sizing->budget);
    schedule->emit = choose_piece(&schedule->emit, writing,
                                  dtype_size(sink->dtype) + sink->encoded_bytes, sizing->budget);
    plan->slot = (RingSize){0, shape_elements(&schedule->load) * stored_size(schedule),
                            shape_elements(&schedule->emit) * dtype_size(sink->dtype)};
}

bool fft_choose_blocks(Plan *plan, FftSchedule *schedule, const Sink *sink, const Budget *budget,
                       Error *error)
{
    Transform *transform = &schedule->transform;
    if (shape_elements(&schedule->lines) == 0)
        return true;
    Sizing sizing = {schedule, sink, budget, budget->transform_cost(transform, budget->threads),
                     fft_line_bytes(transform)};
    if (!check_one_line(&sizing, error))
        return false;
    int64_t most = count_lines(&sizing);
    bool in_order = fft_lines_across(schedule) <= most;
    if (!in_order && !source_spool(schedule->source, error))
        return false;
    plan->wants_seekable_sink = !in_order && sink->sequential;
    if (plan->wants_seekable_sink)
        return true;
    schedule->block = choose_block(&sizing, most);
    int64_t lines = transform->most_lines = shape_elements(&schedule->block);
    Shape taken = schedule->block;
    Shape given = schedule->block;
    taken.dim[schedule->axis] = max64(schedule->taken, 1);
    given.dim[schedule->axis] = transform_output(transform).extent;
    schedule->load = taken;
    schedule->emit = given;
    bool in_slot = fit_in_slot(&sizing, lines, &schedule->places, &plan->slot);
    if (!in_slot)
        make_resident(plan, &sizing, lines);
    plan->work.working_bytes =
        plan_allow_transform(transform, shape_elements(&schedule->lines),
                             budget->resident - plan->work.resident_bytes[BUFFER_LINES], budget);

    int64_t tiles = tile_count(&taken, &schedule->load) + tile_count(&given, &schedule->emit) - 1;
    plan->has_long_parts = tiles > 1;
    plan->parts = tile_count(&schedule->lines, &schedule->block);
    plan->slot.slots = (int)min64(tiles * plan->parts, INT32_MAX);
    plan->cuts_chunks = true;
    snprintf(plan->notes, sizeof plan->notes,
             "%" PRId64 " transforms of length %" PRId64 " at a time, %sin %" PRId64 " tile%s",
             lines, transform->length[0], in_slot ? "" : "resident, ", tiles, tiles > 1 ? "s" : "");
    fft_schedule_start(schedule);
    return true;
}
