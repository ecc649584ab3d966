#include "pipeline/run/spool.h"

#include "core/sizes.h"
#include "formats/internal/temporary.h"
#include "kernels/expression.h"
#include "pipeline/plan/common_box.h"
#include "pipeline/plan/tiling.h"

#include <stdio.h>
#include <stdlib.h>

struct Spool {
    Plan base;
    Temporary temporary;
    TileWalk tiles;
    double elements_done;
    Program copy;
};

/* For tiles that suit the sink, of `target` elements if it leaves the choice. */
static TileConstraints constraints_of(const Sink *sink, int64_t target, int64_t largest_tile)
{
    int64_t bytes = 2 * dtype_size(sink->dtype) + sink->encoded_bytes;
    int64_t limit = clamp64(largest_tile / bytes, 1, MAX_LAUNCH_ELEMENTS);
    TileConstraints constraints = {clamp64(target, 1, limit), limit, .in_order = sink->sequential};
    constrain_to_chunks(&constraints, sink->chunks);
    return constraints;
}

static Shape choose_chunks(const Shape *grain, const Sink *sink, int64_t largest_tile)
{
    const Shape *shape = &sink->shape;
    if (grain->rank == 0 || shape_elements(shape) == 0)
        return (Shape){0};
    TileConstraints reading = constraints_of(sink, INT64_MAX, largest_tile);
    TileConstraints writing = {.limit = shape_elements(shape)};
    constrain_to_chunks(&writing, *grain);
    Shape read = choose_tile(shape, &reading);
    return common_box(shape, smallest_tile(shape, &writing), &read, reading.limit,
                      TEMPORARY_CHUNK_BYTES / dtype_size(sink->dtype));
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)error;
    Spool *self = (Spool *)plan;
    int size = dtype_size(sink->dtype);
    TileConstraints constraints =
        constraints_of(sink, budget->chunk_bytes / size, budget->largest_tile);
    constrain_to_chunks(&constraints, self->temporary.sink.chunks);
    Shape tile = choose_tile(&sink->shape, &constraints);
    int64_t bytes = shape_elements(&tile) * size;
    self->tiles = tile_walk(&(Box){.size = sink->shape}, &tile);
    plan->slot = (RingSize){(int)min64(tile_count(&sink->shape, &tile), INT32_MAX), bytes, bytes};
    snprintf(plan->notes, sizeof plan->notes, "copying, tiles of %.100s", shape_text(&tile).text);
    return true;
}

static bool next(Plan *plan, Tile *tile)
{
    Spool *self = (Spool *)plan;
    if (!tile_walk_next(&self->tiles, &tile->box))
        return false;
    tile_clear(tile);
    tile_add_read(tile, plan, 0, &tile->box);
    Shape line = {1, {shape_elements(&tile->box.size)}};
    ProgramLaunch *copy = step_add_program(&tile->step, 0);
    copy->size = line;
    copy->input[0] = (View){BUFFER_INPUT, .stride = {1}};
    copy->output = (View){BUFFER_OUTPUT, .stride = {1}};
    launch_simplify(copy, 1);
    tile->step.output_bytes = tile->step.input_bytes;
    self->elements_done += (double)line.dim[0];
    tile->progress = self->elements_done / (double)shape_elements(&self->temporary.source.shape);
    return true;
}

Spool *spool_open(const Shape *grain, const Sink *sink, int64_t largest_tile, Error *error)
{
    static const PlanOps OPS = {.arrange = arrange, .next = next};
    Spool *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Shape chunks = choose_chunks(grain, sink, largest_tile);
    temporary_init(&self->temporary, "the result", sink->dtype, &sink->shape);
    temporary_set_chunks(&self->temporary, chunks);
    /* As a scratch array, it is copied on the host and counts as no input. */
    self->temporary.source.is_scratch = true;
    Program *copy = &self->copy;
    Expression expression = expression_begin(copy, sink->dtype, OVERFLOW_WRAP);
    expression_hold(&expression, expression_input(&expression, sink->dtype, false, 0));
    self->base = (Plan){&OPS, .work = {copy, 1, .rank = 1}, .most_launches = 1, .ring_share = 1};
    plan_add_source(&self->base, &self->temporary.source);
    if (temporary_allocate(&self->temporary, 0, error))
        return self;
    free(self);
    return NULL;
}

Sink *spool_sink(Spool *spool)
{
    return &spool->temporary.sink;
}

Plan *spool_copying(Spool *spool)
{
    return &spool->base;
}

void spool_close(Spool *spool)
{
    temporary_release(&spool->temporary);
    free(spool);
}
