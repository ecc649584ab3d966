#include "pipeline/graph/temporary_layout.h"

#include "core/sizes.h"
#include "pipeline/plan/common_box.h"
#include "pipeline/plan/tiling.h"

/* A tile's result can count on one part in so many of the memory, and seldom has more bytes. */
enum { TILE_SHARE = 12 };
#define USUAL_TILE_BYTES (4 * MIB)
/* In shorter runs, the calls cost more than the bytes. */
#define LONG_RUN_BYTES KIB

/* One line along these axes. */
static Shape line_of(const Shape *shape, uint32_t axes)
{
    return shape_collapsed(shape, ~axes);
}

/* What the stage's tiles are made of: its own lines, and the grains of sources like its result. */
static TileConstraints writing_constraints(const Stage *stage, const Shape *shape, int64_t limit)
{
    TileConstraints constraints = {limit, .limit = limit};
    constrain_to_chunks(&constraints, line_of(shape, stage->written_lines));
    Shape lines = shape_collapsed(shape, stage->written_lines);
    for (int i = 0; i < stage->demand.sources; i++) {
        const Source *source = stage->demand.source[i];
        Shape own = source_shape(source);
        own = shape_collapsed(&own, stage->written_lines);
        if (!shape_equal(&own, &lines) || shape_elements(&source->shape) <= 0)
            continue;
        Shape grain = source_grain(source);
        constrain_to_chunks(&constraints, source->reversed ? shape_reversed(&grain) : grain);
    }
    return constraints;
}

static int64_t run_of(const Shape *tile, const Shape *shape)
{
    return box_runs(&(Box){.size = *tile}, shape).length;
}

Shape temporary_layout(const PlannedStage *planned, int64_t memory)
{
    const Shape *shape = &planned->temporary->sink.shape;
    if (planned->stage->product || shape->rank < 2 || shape_elements(shape) == 0)
        return (Shape){0};
    int size = dtype_size(planned->temporary->sink.dtype);
    int64_t limit = max64(memory / TILE_SHARE / size, 1);
    TileConstraints writing = writing_constraints(planned->stage, shape, limit);
    TileConstraints reading = {min64(limit, USUAL_TILE_BYTES / size),
                               .limit = shape_elements(shape)};
    constrain_to_chunks(&reading, line_of(shape, planned->read_lines));
    Shape written = choose_tile(shape, &writing);
    Shape read = choose_tile(shape, &reading);
    int64_t run = min64(run_of(&written, shape), run_of(&read, shape));
    if (run * size >= LONG_RUN_BYTES)
        return (Shape){0};
    Shape chunk = common_box(shape, smallest_tile(shape, &writing), &read, limit,
                             TEMPORARY_CHUNK_BYTES / size);
    return shape_elements(&chunk) > 2 * run ? chunk : (Shape){0};
}
