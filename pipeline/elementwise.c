#include "pipeline/elementwise.h"

#include "core/sizes.h"
#include "pipeline/axis_map.h"
#include "pipeline/tiling.h"

#include <stdio.h>
#include <stdlib.h>

/* Seconds on one core, roughly; they only steer the choice of engine. */
#define SECONDS_PER_INSTRUCTION 0.15e-9
#define SECONDS_PER_EXACT_PRODUCT 8e-9

typedef struct {
    Plan base;
    Shape space;
    AxisMap map[MAX_INPUTS];
    TileWalk walk;
    int64_t elements_done;
} Elementwise;

static bool has_unknown_length(const Source *source)
{
    return shape_elements(&source->shape) == LENGTH_UNKNOWN;
}

static void describe_tile(const Elementwise *self, Tile *tile)
{
    const Plan *plan = &self->base;
    tile->reads = 0;
    tile->step = (Step){.sweeps = 1};
    Sweep *sweep = &tile->step.sweep[0];
    sweep->size = tile->box.size;
    for (int i = 0; i < plan->sources; i++) {
        int64_t offset = tile_add_read(tile, plan, i, axis_map_box(&self->map[i], &tile->box));
        sweep->input[i] = axis_map_view(&self->map[i], &tile->box, BUFFER_INPUT, offset);
    }
    sweep->output.buffer = BUFFER_OUTPUT;
    shape_strides(&sweep->size, sweep->output.stride);
    if (!plan->work.sum)
        tile->step.output_bytes = shape_elements(&sweep->size) * dtype_size(plan->result.dtype);
    sweep_simplify(sweep, plan->sources);
}

static bool elementwise_next(Plan *plan, Tile *tile)
{
    Elementwise *self = (Elementwise *)plan;
    if (!tile_walk_next(&self->walk, &tile->box))
        return false;
    describe_tile(self, tile);
    self->elements_done += shape_elements(&tile->box.size);
    tile->progress = (double)self->elements_done / (double)shape_elements(&self->space);
    return true;
}

static bool elementwise_shorten(const Plan *plan, Tile *tile, Error *error)
{
    const Source *first = NULL;
    for (int i = 0; i < tile->reads; i++) {
        if (!has_unknown_length(plan->source[i]))
            continue;
        int64_t rows = tile->read[i].box.size.dim[0];
        if (first && rows != tile->box.size.dim[0])
            return fail(error, ERROR_DATA, "%s and %s differ in length", first->label,
                        plan->source[i]->label);
        first = plan->source[i];
        tile->box.size.dim[0] = rows;
    }
    /* The reads have landed already, so their places stay as they are. */
    Tile shorter = {.box = tile->box};
    describe_tile((const Elementwise *)plan, &shorter);
    for (int i = 0; i < tile->reads; i++)
        shorter.step.sweep[0].input[i].offset = tile->read[i].offset;
    shorter.step.input_bytes = tile->step.input_bytes;
    tile->step = tile->box.size.dim[0] > 0 ? shorter.step : (Step){0};
    return true;
}

static TileWishes wishes_for(const Elementwise *self, const Sink *sink, const Budget *budget)
{
    const Plan *plan = &self->base;
    TileWishes wishes = {.in_order = sink && sink->sequential};
    int64_t widest = sink ? dtype_size(sink->dtype) : 1;
    int64_t together = sink ? widest + sink->encoded_bytes : 0;
    if (sink)
        tile_wishes_add(&wishes, sink->chunks);
    for (int i = 0; i < plan->sources; i++) {
        const Source *source = plan->source[i];
        widest = max64(widest, dtype_size(source->dtype));
        together += dtype_size(source->dtype);
        tile_wishes_add_source(&wishes, source, &self->map[i]);
    }
    wishes.target = max64(budget->chunk_bytes / widest, 1);
    wishes.limit = clamp64(budget->largest_tile / max64(together, 1), 1, MAX_SWEEP_ELEMENTS);
    return wishes;
}

static bool elementwise_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)error;
    Elementwise *self = (Elementwise *)plan;
    TileWishes wishes = wishes_for(self, sink, budget);
    Tile largest = {.box.size = choose_tile(&self->space, &wishes)};
    self->walk = tile_walk(&(Box){.size = self->space}, &largest.box.size);
    describe_tile(self, &largest);
    int64_t tiles = tile_count(&self->space, &largest.box.size);
    plan->work.rank = largest.step.sweep[0].size.rank;
    plan->slot = (RingSize){tiles < 0 ? INT32_MAX : (int)min64(tiles, INT32_MAX),
                            largest.step.input_bytes, largest.step.output_bytes};
    snprintf(plan->notes, sizeof plan->notes, "tiles of %.200s",
             shape_text(&largest.box.size).text);
    return true;
}

static bool fail_shapes(const Plan *plan, const char *problem, Error *error)
{
    Shape a = source_shape(plan->source[0]);
    Shape b = source_shape(plan->source[1]);
    return fail(error, ERROR_DATA, "%s has shape %s and %s has shape %s, which %s",
                plan->source[0]->label, shape_text(&a).text, plan->source[1]->label,
                shape_text(&b).text, problem);
}

/* Sets the space and the maps from the sources' shapes as they are known now. */
static bool broadcast(Elementwise *self, Error *error)
{
    const Plan *plan = &self->base;
    self->space = (Shape){0};
    bool all_reversed = true;
    for (int i = 0; i < plan->sources; i++) {
        Shape shape = source_shape(plan->source[i]);
        all_reversed &= plan->source[i]->reversed;
        if (!shape_broadcast(&self->space, &shape))
            return fail_shapes(
                plan, plan->work.sum ? "dot needs to be the same" : "do not broadcast together",
                error);
    }
    /* The order of a sum is free, so it follows the storage. */
    bool follow_storage = plan->work.sum && all_reversed;
    if (follow_storage)
        self->space = shape_reversed(&self->space);
    for (int i = 0; i < plan->sources; i++)
        self->map[i] =
            axis_map_broadcast(&plan->source[i]->shape,
                               plan->source[i]->reversed && !follow_storage, self->space.rank);
    return shape_check(&self->space, "the result", error);
}

/* A stream of unknown length must be as long as the other operands, if they say. */
static bool can_stream(Elementwise *self, int number)
{
    Source *source = self->base.source[number];
    const AxisMap *map = &self->map[number];
    if (!axis_map_is_in_order(map, &self->space) || shape_elements(&self->space) == 0)
        return false;
    if (!has_unknown_length(source))
        return true;
    if (source->shape.dim[0] != LENGTH_UNKNOWN || map->stored_axis[0] != 0)
        return false;
    /* A sum does not broadcast, so for it even an extent of 1 is binding. */
    for (int i = 0; self->base.work.sum && i < self->base.sources; i++)
        if (self->map[i].stored_axis[0] == NO_AXIS)
            return false;
    source->shape.dim[0] = self->space.dim[0];
    source->length_assumed = !has_unknown_length(source);
    return true;
}

static bool settle_shapes(Elementwise *self, Error *error)
{
    const Plan *plan = &self->base;
    if (!broadcast(self, error))
        return false;
    for (int i = 0; i < plan->sources; i++) {
        if (!plan->source[i]->sequential || can_stream(self, i))
            continue;
        if (!source_spool(plan->source[i], error) || !broadcast(self, error))
            return false;
        i = -1; /* what it revealed may matter to the streams before it */
    }
    if (!plan->work.sum || plan->sources < 2)
        return true;
    Shape a = source_shape(plan->source[0]);
    Shape b = source_shape(plan->source[1]);
    return shape_equal(&a, &b) || fail_shapes(plan, "dot needs to be the same", error);
}

Plan *elementwise_plan(const ElementwiseJob *job, Error *error)
{
    static const PlanOps OPS = {elementwise_arrange, elementwise_next, elementwise_shorten};
    Elementwise *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Plan *plan = &self->base;
    plan->ops = &OPS;
    plan->work = (Work){.program = {*job->program}, .programs = 1, .sum = job->sum};
    for (int i = 0; i < job->program->inputs; i++)
        plan_add_source(plan, job->input[i]);
    if (!settle_shapes(self, error)) {
        free(self);
        return NULL;
    }
    plan->result = (Result){job->dtype, self->space, plan_inherited_storage(plan, &self->space)};
    plan->host_seconds =
        (double)max64(shape_elements(&self->space), 0) *
        (job->sum ? SECONDS_PER_EXACT_PRODUCT : job->program->nodes * SECONDS_PER_INSTRUCTION);
    return plan;
}
