#include "pipeline/blocks/plan.h"

#include "core/sizes.h"
#include "formats/views/rewinding_source.h"
#include "kernels/host/launch.h"
#include "pipeline/blocks/tiles.h"
#include "pipeline/blocks/walk.h"
#include "pipeline/pass/code.h"

#include <stdio.h>
#include <stdlib.h>

enum { RING_SHARE = 2, EDGES = MAX_BLOCK_INPUTS + 1, NO_PROGRAM = -1 };
/* Carries take one part in so many of the engine's memory. */
enum { CARRY_SHARE = 4 };
/* With fewer blocks side by side, one thread had better compute while others read and write. */
enum { NARROW_BAND = 4 };
/* For each element: slower routines are worth a longer ring, so that every thread has a block. */
#define SLOW_SECONDS 3e-9

typedef struct {
    Plan base;
    const BlockJob *job;
    BlockTiles tiles;
    BlockWalk walk;
    int64_t blocks;
    BufferId carries;
    bool awaits_carry;                 /* the engine runs steps in any order */
    int load[MAX_BLOCK_INPUTS], store; /* the numbers of their programs, or NO_PROGRAM */
    Program program[EDGES];
} BlockPlan;

uint32_t block_whole_axes(const BlockJob *job)
{
    uint32_t whole = (uint32_t)((UINT64_C(1) << job->shape.rank) - 1);
    for (int i = 0; i < job->inputs; i++)
        for (int axis = 0; axis < job->input_shape[i].rank; axis++)
            if (job->kernel.input[i].reach[axis].axis != NO_AXIS)
                whole &= ~(1U << job->kernel.input[i].reach[axis].axis);
    return whole;
}

int block_line_axis(const BlockJob *job)
{
    return job->kernel.line_axis ? __builtin_ctz(job->kernel.line_axis) : NO_AXIS;
}

Shape block_input_size(const BlockJob *job, int input, const Shape *block)
{
    const Reach *reach = job->kernel.input[input].reach;
    Shape size = job->held[input].size;
    for (int axis = 0; axis < size.rank; axis++)
        if (reach[axis].axis != NO_AXIS)
            size.dim[axis] =
                min64(size.dim[axis], reach_span(&reach[axis], block->dim[reach[axis].axis]));
    return size;
}

IndexMap block_source_map(const BlockJob *job, int input, const Source *source)
{
    int rank = job->input_shape[input].rank;
    IndexMap to_result = {.source_rank = job->shape.rank};
    for (int axis = 0; axis < rank; axis++) {
        const Reach *reach = &job->kernel.input[input].reach[axis];
        bool follows = reach->axis != NO_AXIS && reach->step == 1;
        index_map_add_axis(&to_result, follows ? reach->axis : NO_AXIS, follows);
    }
    IndexMap to_input = index_map_inverse(&to_result);
    IndexMap to_stored = index_map_broadcast(&source->shape, source->reversed, rank);
    return index_map_compose(&to_input, &to_stored);
}

static RoutineArray add_load(const BlockPlan *self, Tile *tile, int input)
{
    const BlockJob *job = self->job;
    const BlockInput *own = &job->kernel.input[input];
    RoutineArray array = {{BUFFER_SCRATCH, self->tiles.input[input]},
                          reach_box(own->reach, &tile->region, &job->input_shape[input])};
    Box box = box_counted_from(&array.box, &job->held[input]);
    if (shape_elements(&box.size) == 0)
        return array;
    View source[MAX_EDGE_SOURCES] = {0};
    edge_add_reads(&job->load[input], &self->base, tile, &box, source);
    if (self->load[input] == NO_PROGRAM) {
        array.place = (BufferPlace){source->buffer, source->offset};
        return array;
    }
    View output = {array.place.buffer, .offset = array.place.offset};
    int64_t stride = 1;
    for (int i = box.size.rank - 1; i >= 0; i--) {
        output.stride[own->order[i]] = stride;
        stride *= box.size.dim[own->order[i]];
    }
    edge_add_launch(&self->base, tile, self->load[input], &box.size, source, NULL, &output);
    return array;
}

static void add_store(const BlockPlan *self, Tile *tile)
{
    View source[MAX_EDGE_SOURCES] = {0};
    edge_add_reads(&self->job->store, &self->base, tile, &tile->box, source);
    View produced = {BUFFER_SCRATCH, .offset = self->tiles.output};
    View output = {.buffer = BUFFER_OUTPUT};
    shape_strides(&tile->box.size, produced.stride);
    shape_strides(&tile->box.size, output.stride);
    edge_add_launch(&self->base, tile, self->store, &tile->box.size, source, &produced, &output);
}

static bool next(Plan *plan, Tile *tile)
{
    BlockPlan *self = (BlockPlan *)plan;
    const BlockJob *job = self->job;
    if (!block_walk_next(&self->walk, &tile->region))
        return false;
    tile_clear(tile);
    tile->box = box_counted_from(&tile->region, &job->region);
    RoutineLaunch launch = {.arrays = BLOCK_INPUT + job->inputs};
    launch.array[BLOCK_OUTPUT] = (RoutineArray){{BUFFER_OUTPUT, 0}, tile->region};
    if (self->store != NO_PROGRAM)
        launch.array[BLOCK_OUTPUT].place = (BufferPlace){BUFFER_SCRATCH, self->tiles.output};
    launch.array[BLOCK_WORKSPACE].place = (BufferPlace){BUFFER_SCRATCH, self->tiles.workspace};
    for (int i = 0; i < job->inputs; i++)
        launch.array[BLOCK_INPUT + i] = add_load(self, tile, i);
    if (self->tiles.carry_bytes > 0) {
        launch.array[launch.arrays++].place =
            (BufferPlace){self->carries, self->walk.place * self->tiles.carry_bytes};
        tile->after = self->awaits_carry ? self->walk.after : 0;
        tile->continues = self->walk.done < self->blocks;
    }
    step_add(&tile->step, LAUNCH_ROUTINE)->routine = launch;
    if (self->store != NO_PROGRAM)
        add_store(self, tile);
    tile->step.output_bytes = shape_elements(&tile->box.size) *
                              (self->tiles.slot.output_bytes / shape_elements(&self->tiles.block));
    tile->progress = (double)self->walk.done / (double)self->blocks;
    return true;
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const BlockPlan *self = (const BlockPlan *)plan;
    const BlockJob *job = self->job;
    int program = tile->step.launch[outcome->fault_launch].program.program;
    Box box = tile->region;
    for (int i = 0; i < job->inputs; i++)
        if (program == self->load[i])
            box = reach_box(job->kernel.input[i].reach, &tile->region, &job->input_shape[i]);
    return box_element(&box, outcome->fault_position);
}

/* Chooses the bands, and makes room for their carries. They all stay on one device. */
static bool arrange_carries(BlockPlan *self, const Sink *sink, const Budget *budget, Error *error)
{
    Plan *plan = &self->base;
    const Box *region = &self->job->region;
    const Shape *block = &self->tiles.block;
    int axis = block_line_axis(self->job);
    bool in_order = sink->sequential;
    for (int i = 0; i < plan->sources; i++)
        in_order |= plan->source[i]->sequential;
    int64_t room = min64(budget->resident / CARRY_SHARE, budget->largest_buffer);
    Shape band = block_band(&region->size, block, axis, room / self->tiles.carry_bytes,
                            in_order || budget->on_device ? 1 : 2 * budget->threads);
    if (box_runs(&(Box){.size = band}, &region->size).count > 1) {
        plan->wants_seekable_sink = sink->sequential;
        for (int i = 0; i < plan->sources; i++)
            if (!source_spool(plan->source[i], error))
                return false;
    }
    int64_t width = block_band_width(&band, block, axis);
    self->awaits_carry = !budget->on_device && width >= NARROW_BAND;
    self->carries = self->awaits_carry ? BUFFER_OPERANDS : BUFFER_LINES;
    self->walk = block_walk(region, &band, block, axis);
    plan->work.resident_bytes[self->carries] = width * self->tiles.carry_bytes;
    plan->work.scratch_copies = self->awaits_carry ? plan->work.scratch_copies : 1;
    plan->has_long_parts = true;
    plan->parts = 1;
    return true;
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    BlockPlan *self = (BlockPlan *)plan;
    const BlockJob *job = self->job;
    BlockTiles *tiles = &self->tiles;
    if (shape_elements(&job->region.size) == 0)
        return true;
    if (!block_choose_tiles(tiles, job, plan, sink, budget, error))
        return false;
    if (plan->wants_seekable_sink)
        return true;
    Work *work = &plan->work;
    memset(work->resident_bytes, 0, sizeof work->resident_bytes);
    work->resident_bytes[BUFFER_SCRATCH] = tiles->scratch_bytes;
    plan->has_long_parts = false;
    plan->parts = self->blocks = tile_count(&job->region.size, &tiles->block);
    work->scratch_copies = budget->on_device
                               ? 1
                               : (int)clamp64(budget->resident / 2 / tiles->scratch_bytes, 1,
                                              min64(budget->threads, plan->parts));
    self->walk = block_walk(&job->region, &job->region.size, &tiles->block, NO_AXIS);
    if (tiles->carry_bytes > 0 && !arrange_carries(self, sink, budget, error))
        return false;
    work->working_bytes = (work->scratch_copies - 1) * tiles->scratch_bytes;
    plan->slot = tiles->slot;
    plan->slot.slots = (int)min64(self->blocks, INT32_MAX);
    plan->cuts_chunks = true;
    plan->computes_slowly = !budget->on_device && job->kernel.host_seconds >= SLOW_SECONDS;
    Shape input = block_input_size(job, 0, &tiles->block);
    snprintf(plan->notes, sizeof plan->notes, "%s, in blocks of %.50s from %.50s",
             job->kernel.routine->notes, shape_text(&tiles->block).text, shape_text(&input).text);
    return true;
}

/* Whether the routine can take the input's one source as that is read. */
static bool lies_ready(const BlockJob *job, int input, const Program *load)
{
    const Edge *edge = &job->load[input];
    const BlockInput *own = &job->kernel.input[input];
    Shape held = job->held[input].size;
    bool is_ready = program_only_copies(load) && edge->sources == 1 && !edge->source[0]->reversed &&
                    shape_equal(&edge->source[0]->shape, &held);
    for (int axis = 0; axis < held.rank; axis++)
        is_ready &= own->order[axis] == axis;
    return is_ready;
}

static bool build_load(BlockPlan *self, int input, Error *error)
{
    const BlockJob *job = self->job;
    Work *work = &self->base.work;
    Program *program = &self->program[work->programs];
    Expression expression = expression_begin(program, job->dtype, job->overflow);
    if (!edge_load(&job->load[input], &expression, job->kernel.input[input].dtype, error))
        return false;
    self->tiles.loads[input] = !lies_ready(job, input, program);
    self->load[input] = self->tiles.loads[input] ? work->programs++ : NO_PROGRAM;
    work->rank = (int)max64(work->rank, job->input_shape[input].rank);
    return true;
}

static bool build_store(BlockPlan *self, DType *stored, DType *nominal, Error *error)
{
    const BlockJob *job = self->job;
    Work *work = &self->base.work;
    Program *program = &self->program[work->programs];
    Expression expression = expression_begin(program, job->dtype, job->overflow);
    expression.fill = &job->fill;
    Source produced = {.dtype = job->kernel.output,
                       .nominal = job->kernel.nominal,
                       .is_difference = job->is_difference};
    Value value = job->kernel.produced
                      ? job->kernel.produced(job->kernel.routine, &expression, TAG_PRODUCED)
                      : code_operand(&expression, &produced, TAG_PRODUCED);
    if (!edge_store(&job->store, &expression, value, job->is_intermediate, stored, nominal, error))
        return false;
    self->tiles.stores = job->store.sources > 0 || !program_only_copies(program);
    self->store = self->tiles.stores ? work->programs++ : NO_PROGRAM;
    return true;
}

/* Whether blocks that are contiguous in the result need this source once and in order. */
static bool may_stream(const BlockJob *job, int input, const Source *source)
{
    const Reach *reach = job->kernel.input[input].reach;
    const Shape *shape = &job->input_shape[input];
    bool can = !source->reversed && shape_equal(&source->shape, shape);
    int latest = NO_AXIS;
    for (int axis = 0; can && axis < shape->rank; axis++) {
        const Reach *own = &reach[axis];
        if (own->axis == NO_AXIS) {
            latest = shape->dim[axis] > 1 ? MAX_RANK : latest;
            continue;
        }
        can = own->axis > latest && reach_span(own, 2) == 2 && own->step == 1 &&
              job->region.size.dim[own->axis] == shape->dim[axis];
        latest = own->axis;
    }
    return source_rewinds(source) || (can && shape_elements(&job->region.size) > 0);
}

static bool add_sources(BlockPlan *self, Error *error)
{
    const BlockJob *job = self->job;
    Plan *plan = &self->base;
    for (int i = 0; i <= job->inputs; i++) {
        const Edge *edge = i < job->inputs ? &job->load[i] : &job->store;
        for (int k = 0; k < edge->sources; k++) {
            plan_add_source(plan, edge->source[k]);
            if (!(i < job->inputs && may_stream(job, i, edge->source[k])) &&
                !source_spool(edge->source[k], error))
                return false;
        }
    }
    return true;
}

static Demand demand_of(const BlockPlan *self, const Result *result)
{
    const BlockJob *job = self->job;
    const Plan *plan = &self->base;
    double results = (double)shape_elements(&result->shape);
    Demand demand = {.passes = 1,
                     .host_seconds = results * job->kernel.host_seconds,
                     .bytes_written = results * dtype_size(result->dtype),
                     .source = plan->source,
                     .sources = plan->sources,
                     .launches[LAUNCH_ROUTINE] = 1};
    for (int i = 0; i < plan->sources; i++)
        demand_add_read(&demand, plan->source[i], job->kernel.input[0].reach[0].axis == NO_AXIS);
    for (int i = 0; i < job->inputs; i++) {
        Shape size = block_input_size(job, i, &result->shape);
        if (self->load[i] != NO_PROGRAM)
            demand.host_seconds += (double)shape_elements(&size) *
                                   host_seconds_per_element(&self->program[self->load[i]]);
    }
    if (self->store != NO_PROGRAM)
        demand.host_seconds += results * host_seconds_per_element(&self->program[self->store]);
    work_add_needs(&plan->work, &demand.needs);
    return demand;
}

Plan *block_plan(const BlockJob *job, Result *result, DType *nominal, Demand *demand, Error *error)
{
    static const PlanOps OPS = {.arrange = arrange, .next = next, .locate = locate};
    BlockPlan *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->job = job;
    Plan *plan = &self->base;
    *plan = (Plan){&OPS, .most_launches = EDGES + 1, .ring_share = RING_SHARE,
                   .work = {self->program, .rank = job->shape.rank, .routine = &job->kernel.routine,
                            .routines = 1}};
    bool done = add_sources(self, error);
    for (int i = 0; done && i < job->inputs; i++)
        done = build_load(self, i, error);
    if (!done || !build_store(self, &result->dtype, nominal, error)) {
        free(self);
        return NULL;
    }
    result->shape = job->region.size;
    result->inherited = inherited_storage(plan->source, plan->sources, &result->shape);
    *demand = demand_of(self, result);
    return plan;
}
