#include "pipeline/run/spool.h"

#include "core/sizes.h"
#include "formats/internal/temporary.h"
#include "kernels/expression.h"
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

static TileConstraints constraints_of(const Sink *sink, const Shape *chunks)
{
    TileConstraints constraints = {1, shape_elements(&sink->shape), .in_order = sink->sequential};
    constrain_to_chunks(&constraints, sink->chunks);
    constrain_to_chunks(&constraints, *chunks);
    return constraints;
}

static int64_t smallest_elements(const Sink *sink, const Shape *chunks)
{
    TileConstraints constraints = constraints_of(sink, chunks);
    Shape tile = smallest_tile(&sink->shape, &constraints);
    return shape_elements(&tile);
}

static Shape choose_chunks(const Shape *grain, const Sink *sink, int64_t largest_tile)
{
    const Shape *shape = &sink->shape;
    const Sink input = {.shape = *shape, .chunks = *grain};
    int size = dtype_size(sink->dtype);
    Shape chunks = {grain->rank, {0}};
    for (int axis = 0; axis < chunks.rank; axis++)
        chunks.dim[axis] = 1;
    int64_t limit = largest_tile / (2 * size + sink->encoded_bytes);
    int64_t most[] = {max64(limit, smallest_elements(&input, &chunks)),
                      max64(limit, smallest_elements(sink, &chunks))};
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = chunks.rank - 1; axis >= 0; axis--) {
            Shape larger = chunks;
            larger.dim[axis] = min64(2 * chunks.dim[axis], shape->dim[axis]);
            if (larger.dim[axis] > chunks.dim[axis] &&
                shape_elements(&larger) * size <= TEMPORARY_CHUNK_BYTES &&
                smallest_elements(&input, &larger) <= most[0] &&
                smallest_elements(sink, &larger) <= most[1]) {
                chunks = larger;
                grew = true;
            }
        }
    }
    return chunks;
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)error;
    Spool *self = (Spool *)plan;
    int size = dtype_size(sink->dtype);
    TileConstraints constraints = constraints_of(sink, &self->temporary.sink.chunks);
    constraints.target = max64(budget->chunk_bytes / size, 1);
    constraints.limit =
        clamp64(budget->largest_tile / (2 * size + sink->encoded_bytes), 1, MAX_LAUNCH_ELEMENTS);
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
