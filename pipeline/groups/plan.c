#include "pipeline/groups/plan.h"

#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "pipeline/groups/blocks.h"
#include "pipeline/groups/tile.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/plan/device_slab.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { RING_SHARE = 2, LOADS = 2 };
/* The blocks may take one part in so many of what is free; one column's must fit in a smaller part
 * of all the memory. */
enum { BLOCKS_SHARE = 2, LEAST_BLOCK_SHARE = 3 };
/* One thread can merge states that are at most one part in so many of their tile. */
enum { LIGHT_STATES_SHARE = 16 };
/* What a tile keeps in its `turn`. */
enum { TURN, TURN_BLOCK, TURN_STEP, TURN_IS_LAST };

/* For each element and fold, on one core. */
#define SCATTER_SECONDS 0.4e-9

struct GroupPlan {
    Plan base;
    const GroupJob *job;
    Sink *sink;
    GroupArrays exported;
    int64_t room; /* for the blocks */
    GroupWalk walk;
    GroupBlocks *blocks;
    GroupFolder folder;
    const Routine *routine;
    GroupTileLayout layout;
    DeviceSlab slab;
    bool is_filling;  /* the slab, for the tile that is to come */
    Box region;       /* of that tile */
    GroupVisit visit; /* likewise */
    int64_t elements_done;
    GroupPrograms code;
};

static bool next(Plan *plan, Tile *tile)
{
    GroupPlan *self = (GroupPlan *)plan;
    if (!self->is_filling && !group_walk_next(&self->walk, &self->region, &self->visit))
        return false;
    if (self->is_filling && device_slab_next(&self->slab, tile))
        return true;
    tile->region = self->region;
    group_describe_tile(&self->layout, tile);
    if (self->walk.has_device_slab) {
        device_slab_take_reads(&self->slab, tile);
        if ((self->is_filling = device_slab_next(&self->slab, tile)))
            return true;
    }
    GroupVisit visit = self->visit;
    tile->turn[TURN] = group_blocks_admit(self->blocks, &visit);
    tile->turn[TURN_BLOCK] = visit.block;
    tile->turn[TURN_STEP] = visit.step;
    tile->turn[TURN_IS_LAST] = visit.is_last;
    self->elements_done += shape_elements(&tile->region.size);
    tile->progress = (double)self->elements_done / (double)shape_elements(&self->job->shape);
    return true;
}

static bool complete(const Plan *plan, Tile *tile, Error *error)
{
    (void)error;
    GroupPlan *self = (GroupPlan *)plan;
    if (self->walk.has_device_slab)
        device_slab_learn(&self->slab, tile);
    return true;
}

static void *on_host(const Tile *tile, char *output, BufferPlace place)
{
    return (place.buffer == BUFFER_INPUT ? tile->input : output) + place.offset;
}

static bool absorb(Plan *plan, const Tile *tile, char *output, Error *error)
{
    const GroupPlan *self = (const GroupPlan *)plan;
    const int64_t *turn = tile->turn;
    GroupTile own = {
        &tile->region, {turn[TURN_BLOCK], turn[TURN_STEP], turn[TURN_IS_LAST]}, .turn = turn[TURN]};
    if (self->walk.folds_tiles) {
        own.states = output;
        return group_blocks_add(self->blocks, &own, error);
    }
    own.label = on_host(tile, output, group_labels_place(&self->layout, tile));
    for (int i = 0; i < self->code.folding.outputs; i++)
        for (int k = 0; k < 2; k++)
            own.value[i][k] = on_host(
                tile, output, group_values_place(&self->layout, tile, self->code.value[i][k]));
    return group_blocks_add(self->blocks, &own, error);
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const GroupPlan *self = (const GroupPlan *)plan;
    Box box = tile->region;
    for (int axis = 0; axis < box.size.rank; axis++)
        box.start[axis] += self->job->values.origin[axis];
    if (tile->step.launch[outcome->fault_launch].program.program == self->code.loads_labels)
        box = group_labels_box(self->job->reduced, &box);
    return box_element(&box, outcome->fault_position);
}

static void lay_out(GroupPlan *self, const Budget *budget)
{
    const GroupWalk *walk = &self->walk;
    GroupPrograms *code = &self->code;
    Plan *plan = &self->base;
    Work *work = &plan->work;
    /* The host's side of a slot lacks what a device copies from its own temporaries. */
    group_code_load(code, self->job, walk->folds_tiles || !budget->on_device);
    FoldExtents extents = group_extents(self->job, &walk->tile);
    int64_t values =
        code->loads_values == NO_LOAD
            ? 0
            : program_output_offset(code->load, code->load->outputs, shape_elements(&walk->tile));
    GroupTileLayout *layout = &self->layout;
    *layout = (GroupTileLayout){plan,
                                self->job,
                                code,
                                walk->folds_tiles,
                                walk->has_device_slab ? BUFFER_SLAB : BUFFER_INPUT,
                                walk->folds_tiles ? BUFFER_SCRATCH : BUFFER_OUTPUT,
                                .labels_at = round_up(values, READ_ALIGNMENT)};
    layout->workspace_at = round_up(
        layout->labels_at + (code->label.is_read ? 0 : extents.depth * (int64_t)sizeof(int32_t)),
        READ_ALIGNMENT);
    Launch launches[LOADS + MOST_GROUP_FOLDS + 1];
    Tile largest = {.region.size = walk->tile, .step.launch = launches};
    group_describe_tile(&self->layout, &largest);
    plan->slot = (RingSize){.input_bytes = largest.step.input_bytes,
                            .output_bytes = largest.step.output_bytes,
                            .slots = INT32_MAX};
    if (walk->has_device_slab)
        device_slab_open(&self->slab, plan, &largest, budget);
    work->programs = code->loads;
    work->routines = walk->folds_tiles;
    plan->absorbs_fast =
        walk->folds_tiles && plan->slot.output_bytes <= plan->slot.input_bytes / LIGHT_STATES_SHARE;
    if (!walk->folds_tiles)
        return;
    int64_t scratch = layout->workspace_at +
                      (budget->on_device ? group_folder_workspace(&self->folder, extents) : 1);
    work->resident_bytes[BUFFER_SCRATCH] = scratch;
    work->scratch_copies =
        budget->on_device ? 1 : (int)clamp64(budget->resident / scratch, 1, budget->threads);
    work->working_bytes = (work->scratch_copies - 1) * scratch;
}

static bool add_empty_tiles(GroupPlan *self, Error *error)
{
    Box box;
    for (GroupTile tile = {.box = &box}; group_walk_next(&self->walk, &box, &tile.visit);) {
        tile.turn = group_blocks_admit(self->blocks, &tile.visit);
        if (!group_blocks_add(self->blocks, &tile, error))
            return false;
    }
    return true;
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)sink;
    GroupPlan *self = (GroupPlan *)plan;
    const GroupJob *job = self->job;
    GroupWalk *walk = &self->walk;
    if (job->groups == 0 || shape_depth(&job->shape, ~job->reduced) == 0)
        return true;
    if (!group_walk_choose(walk, job, &self->code, budget, self->room,
                           device_slab_room(plan, budget, 0), error) ||
        !(self->blocks = group_blocks_open(walk, &self->code, self->sink,
                                           job->exports ? &self->exported : NULL, error)))
        return false;
    if (shape_elements(&job->shape) == 0)
        return add_empty_tiles(self, error);
    lay_out(self, budget);
    plan->cuts_chunks = true;
    snprintf(plan->notes, sizeof plan->notes,
             "%" PRId64 " groups, %" PRId64 " open at once; tiles of %.52s%s, %s", job->groups,
             walk->rows, shape_text(&walk->tile).text,
             walk->schedule.is_sorted ? " in the order of their labels" : "",
             walk->has_device_slab ? "each a slab on the device"
             : walk->folds_tiles   ? "each folded by itself"
                                   : "added on the host");
    return true;
}

/* Only a source that has every element of its edge is read once and in order. */
static bool add_sources(Plan *plan, const Edge *edge, const Shape *shape, bool may_stream,
                        Error *error)
{
    for (int i = 0; i < edge->sources; i++) {
        Source *source = edge->source[i];
        plan_add_source(plan, source);
        if (!(may_stream && !source->reversed && shape_equal(&source->shape, shape)) &&
            !source_spool(source, error))
            return false;
    }
    return true;
}

static Demand demand_of(const GroupPlan *self)
{
    const Plan *plan = &self->base;
    const GroupPrograms *code = &self->code;
    double each =
        host_seconds_per_element(&code->folding) + code->folding.outputs * SCATTER_SECONDS;
    Demand demand = {self->folder.base.needs,
                     .passes = 1,
                     .host_seconds = (double)shape_elements(&self->job->shape) * each,
                     .source = plan->source,
                     .sources = plan->sources,
                     .holds_half = true,
                     .launches[LAUNCH_ROUTINE] = 1};
    for (int i = 0; i < plan->sources; i++)
        demand_add_read(&demand, plan->source[i], false);
    for (int i = 0; i < code->loads; i++)
        program_add_needs(&code->load[i], &demand.needs);
    return demand;
}

static bool check_room(const GroupPlan *self, const Settings *settings, Error *error)
{
    int64_t needed = (int64_t)group_walk_bytes(&self->code, self->job, 1) * LEAST_BLOCK_SHARE;
    char groups[64];
    snprintf(groups, sizeof groups, "%" PRId64 " groups", self->job->groups);
    return needed <= memory_target(settings) ||
           memory_refuse(settings, "by=", groups, needed, error);
}

GroupPlan *group_plan_open(const GroupJob *job, const Settings *settings, Result *result,
                           DType *nominal, Demand *demand, Error *error)
{
    static const PlanOps OPS = {
        .arrange = arrange, .next = next, .complete = complete, .absorb = absorb, .locate = locate};
    GroupPlan *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->job = job;
    self->routine = &self->folder.base;
    Plan *plan = &self->base;
    *plan = (Plan){&OPS, .most_launches = LOADS + MOST_GROUP_FOLDS + 1, .ring_share = RING_SHARE,
                   .work = {self->code.load, .rank = job->shape.rank, .routine = &self->routine}};
    Box all = {.size = job->shape};
    Shape labels = group_labels_box(job->reduced, &all).size;
    bool is_walked =
        group_axes_are_adjacent(job) && job->groups > 0 && shape_elements(&all.size) > 0;
    if (!add_sources(plan, &job->values, &job->shape, is_walked, error) ||
        !add_sources(plan, &job->labels, &labels,
                     is_walked && shape_depth(&job->shape, ~job->reduced) == 1, error) ||
        !group_code_build(&self->code, job, error) || !check_room(self, settings, error)) {
        free(self);
        return NULL;
    }
    group_folder_init(&self->folder, &self->code.folding, job->groups);
    result->dtype = self->code.result;
    result->shape = group_results_box(job->reduced, &all, 0, job->groups).size;
    *nominal = self->code.nominal;
    *demand = demand_of(self);
    return self;
}

double group_plan_states_bytes(const GroupPlan *plan)
{
    const GroupJob *job = plan->job;
    return group_walk_bytes(&plan->code, job, shape_depth(&job->shape, ~job->reduced));
}

bool group_plan_run(GroupPlan *plan, Job *job, Sink *sink, Error *error)
{
    const GroupJob *own = plan->job;
    Account *memory = &job->memory;
    double free_bytes = (double)(account_unheld(memory) - memory->chunk_bytes);
    double most = 2 * group_plan_states_bytes(plan);
    plan->sink = sink;
    memory->used[USE_STATES] = plan->room =
        (int64_t)fmax(fmin(free_bytes / BLOCKS_SHARE, most), group_walk_bytes(&plan->code, own, 1));
    bool done =
        (!own->exports || group_export_open(&plan->exported, own, &plan->code, sink, error)) &&
        job_run(job, &plan->base, NULL, error);
    memory->used[USE_STATES] = 0;
    group_blocks_close(plan->blocks);
    group_schedule_close(&plan->walk.schedule);
    return group_export_close(&plan->exported, done, error);
}
