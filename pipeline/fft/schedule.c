#include "pipeline/fft/schedule.h"

int64_t fft_lines_across(const FftSchedule *schedule)
{
    int64_t stride[MAX_RANK];
    shape_strides(&schedule->lines, stride);
    return stride[schedule->axis];
}

int64_t fft_line_bytes(const Transform *transform)
{
    int64_t output = transform->kind == TRANSFORM_COMPLEX ? 0 : transform_output(transform).bytes;
    return transform_input(transform).bytes + output;
}

void fft_schedule_start(FftSchedule *schedule)
{
    schedule->blocks = tile_walk(&(Box){.size = schedule->lines}, &schedule->block);
    for (int i = 0; i < MAX_MEMBERS; i++)
        schedule->part[i].emits.done = true;
}

static TileWalk walk_along(const FftSchedule *schedule, const FftPart *part, int64_t extent,
                           const Shape *piece)
{
    Box box = part->held;
    box.size.dim[schedule->axis] = extent;
    return tile_walk(&box, piece);
}

/* Where a piece lies among the block's lines, each of which is contiguous. */
static View lines_view(const FftSchedule *schedule, const FftPart *part, const Box *piece,
                       BufferPlace place, LineLayout line)
{
    View view = {.buffer = place.buffer, .offset = place.offset};
    shape_strides(&part->held.size, view.stride);
    for (int axis = 0; axis < piece->size.rank; axis++) {
        view.stride[axis] = axis == schedule->axis ? 1 : view.stride[axis] * line.extent;
        view.offset += (piece->start[axis] - part->held.start[axis]) * view.stride[axis] *
                       dtype_size(line.dtype);
    }
    return view;
}

static void add_launch(Tile *tile, int program, const Shape *size, View input, View output)
{
    ProgramLaunch *launch = step_add_program(&tile->step, program);
    launch->size = *size;
    launch->input[0] = input;
    launch->output = output;
    launch_simplify(launch, 1);
}

static void add_load(FftSchedule *schedule, const Plan *plan, Tile *tile)
{
    FftPart *part = &schedule->part[tile->device];
    Box piece;
    if (!tile_walk_next(&part->loads, &piece))
        return;
    Box stored = index_map_box(&schedule->map, &piece);
    View input =
        tile_view(&schedule->map, &piece, BUFFER_INPUT, tile_add_read(tile, plan, 0, &stored));
    add_launch(tile, PROGRAM_LOAD, &piece.size, input,
               lines_view(schedule, part, &piece, schedule->places.input,
                          transform_input(&schedule->transform)));
    schedule->elements_done += (double)shape_elements(&piece.size);
}

static void add_emit(FftSchedule *schedule, const Plan *plan, Tile *tile)
{
    FftPart *part = &schedule->part[tile->device];
    tile_walk_next(&part->emits, &tile->box);
    const Shape *size = &tile->box.size;
    View output = {.buffer = BUFFER_OUTPUT};
    shape_strides(size, output.stride);
    add_launch(tile, PROGRAM_EMIT, size,
               lines_view(schedule, part, &tile->box, schedule->places.output,
                          transform_output(&schedule->transform)),
               output);
    tile->step.output_bytes =
        shape_elements(size) * program_output_bytes(&plan->work.program[PROGRAM_EMIT]);
    schedule->elements_done += (double)shape_elements(size);
}

bool fft_schedule_next(FftSchedule *schedule, const Plan *plan, Tile *tile)
{
    FftPart *part = &schedule->part[tile->device];
    bool starts = part->emits.done;
    if (starts && !tile_walk_next(&schedule->blocks, &part->held))
        return false;
    tile_clear(tile);
    const FftPlaces *places = &schedule->places;
    LineLayout input = transform_input(&schedule->transform);
    int64_t given = transform_output(&schedule->transform).extent;
    int64_t lines = shape_elements(&part->held.size);
    if (starts) {
        part->loads = walk_along(schedule, part, schedule->taken, &schedule->load);
        part->emits = walk_along(schedule, part, given, &schedule->emit);
        if (schedule->taken < input.extent)
            step_add(&tile->step, LAUNCH_CLEAR)->clear =
                (Clear){places->input, lines * input.bytes};
    }
    if (starts || !part->loads.done) {
        add_load(schedule, plan, tile);
        if (part->loads.done)
            step_add(&tile->step, LAUNCH_TRANSFORM)->transform =
                (TransformLaunch){0, lines, places->input, places->output};
    }
    if (part->loads.done)
        add_emit(schedule, plan, tile);
    tile->continues = !part->emits.done;
    tile->progress = schedule->elements_done / (double)shape_elements(&schedule->lines) /
                     (double)(schedule->taken + given);
    return true;
}
