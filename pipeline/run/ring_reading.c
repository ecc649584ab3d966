#include "pipeline/run/ring_reading.h"

#include "core/machine.h"
#include "kernels/team.h"
#include "pipeline/run/coded_tiles.h"

/* Leaves a read to the tile's step, if the engine holds its box. */
static bool copy_in(const Ring *ring, Slot *slot, const Read *read)
{
    const Source *source = ring->job.plan->source[read->source];
    Step *step = &slot->tile.step;
    Copy *copy = &slot->copy_in[step->copies_in];
    Placement placement;
    if (!ring->job.engine->ops->hold || read->slab || !source_place(source, &placement) ||
        !copy_describe(copy, &placement, &read->box, source_element_size(source)))
        return false;
    copy->offset = read->offset;
    step->copies_in++;
    return true;
}

/* Likewise the write, once the step is complete. */
static void copy_out(const Ring *ring, Slot *slot)
{
    const Sink *sink = ring->job.sink;
    if (!ring->job.engine->ops->hold || !sink || slot->tile.step.output_bytes == 0)
        return;
    Placement placement = {.buffer = sink->remote};
    shape_strides(&sink->shape, placement.stride);
    if (copy_describe(&slot->copy_out, &placement, &slot->tile.box, dtype_size(sink->dtype)))
        slot->tile.step.copy_out = &slot->copy_out;
}

static bool read_source(Ring *ring, Slot *slot, Read *read, void *data, Error *error)
{
    const Plan *plan = ring->job.plan;
    Tile *tile = &slot->tile;
    Engine *device = team_member(ring->job.engine, tile->device);
    if (tile_read_coded(plan, tile, read, device, slot->expansion))
        return true;
    if (tile->step.fills_slab && read_exceeds_slot(plan, read))
        return ring_await_collected(ring, slot->number) &&
               tile_fill_slab_in_turns(plan, tile, device, error);
    return source_read(plan->source[read->source], &read->box, data, error);
}

/* Adds to `bytes_read` unless the box was kept from an earlier read. */
static bool fetch(Ring *ring, Slot *slot, Read *read, int64_t *bytes_read, Error *error)
{
    char *data = slot->tile.input + read->offset;
    Source *source = ring->job.plan->source[read->source];
    if (read->key > 0 && read_cache_get(ring->job.kept, read->key, data))
        return true;
    if (read->slab && !read->fills) {
        slab_copy(read->slab, &read->box, data);
        return true;
    }
    if (!read_source(ring, slot, read, read->fills ? slab_piece(read->slab, &read->box) : data,
                     error))
        return false;
    int64_t bytes = shape_elements(&read->box.size) * source_element_size(source);
    if (read->key > 0)
        read_cache_put(ring->job.kept, read->key, data, bytes);
    *bytes_read += source->is_scratch ? 0 : bytes;
    return true;
}

bool ring_read_tile(Ring *ring, int lane, Slot *slot, Error *error)
{
    const Plan *plan = ring->job.plan;
    char *memory = ring->job.engine->ops->slot_memory(ring->job.engine, slot->index, BUFFER_INPUT);
    int64_t bytes = 0;
    bool ended = false;
    if (!ring_await_collected(ring, slot->tile.reads_after))
        return false;
    slot->tile.input = memory;
    slot->tile.step.copy_in = slot->copy_in;
    for (int i = 0; i < slot->tile.reads; i++) {
        Read *read = &slot->tile.read[i];
        Source *source = plan->source[read->source];
        int64_t wanted = shape_elements(&read->box.size);
        if (copy_in(ring, slot, read)) {
            bytes += wanted * source_element_size(source);
            continue;
        }
        if (source->sequential && !ring_enter(ring, slot, read->source))
            return false;
        Interval time = {.start = clock_seconds()};
        if (!fetch(ring, slot, read, &bytes, error))
            return false;
        time.end = clock_seconds();
        if (source->sequential)
            ring_leave(ring, read->source, time);
        ring_record(ring, (Span){PHASE_READ, lane, slot->number, time});
        ended |= shape_elements(&read->box.size) < wanted;
    }
    if (plan->ops->complete && !plan->ops->complete(plan, &slot->tile, error))
        return false;
    copy_out(ring, slot);
    ring_count_read(ring, slot, bytes, ended);
    return true;
}
