#include "pipeline/run/coded_tiles.h"

#include "core/sizes.h"
#include "formats/chunks/coded_read.h"

static int64_t bytes_of(const Plan *plan, const Read *read)
{
    return shape_elements(&read->box.size) * source_element_size(plan->source[read->source]);
}

static int64_t room_for(const Plan *plan, const Read *read)
{
    return min64(bytes_of(plan, read), plan->slot.input_bytes - read->offset);
}

bool tile_read_coded(const Plan *plan, Tile *tile, const Read *read, const Engine *device,
                     Expansion *expansion)
{
    Source *source = plan->source[read->source];
    Step *step = &tile->step;
    if (!plan->work.has_expansions || !device->decodes || read->slab || read->key > 0 ||
        step->keeps_input)
        return false;
    Expansion *own = &expansion[step->expansions];
    own->offset = read->offset;
    int64_t chunks =
        coded_read(source, &read->box, tile->input + read->offset, room_for(plan, read), &own->box);
    step->expansion = expansion;
    step->expansions += chunks > 0;
    source->chunks_expanded += chunks;
    return chunks > 0;
}

bool read_exceeds_slot(const Plan *plan, const Read *read)
{
    return bytes_of(plan, read) > room_for(plan, read);
}

/* Decodes as many rows at a time as the slot holds, and gives them to `device` unless it is NULL.
 */
static bool read_in_turns(const Plan *plan, const Tile *tile, const Read *read, Engine *device,
                          Error *error)
{
    char *data = tile->input + read->offset;
    int64_t rows = read->box.size.dim[0];
    int64_t row_bytes = bytes_of(plan, read) / rows;
    Box box = read->box;
    for (int64_t done = 0; done < rows; done += box.size.dim[0]) {
        box.start[0] = read->box.start[0] + done;
        box.size.dim[0] = min64(room_for(plan, read) / row_bytes, rows - done);
        Step step = {.input_bytes = box.size.dim[0] * row_bytes,
                     .fills_slab = true,
                     .slab_offset = tile->step.slab_offset + done * row_bytes};
        if (!source_read(plan->source[read->source], &box, data, error) ||
            (device && !device->ops->keep(device, &step, data, error)))
            return false;
    }
    return true;
}

bool tile_fill_slab_in_turns(const Plan *plan, Tile *tile, Engine *device, Error *error)
{
    tile->step.input_bytes = 0;
    tile->step.fills_slab = false;
    return read_in_turns(plan, tile, tile->read, device, error);
}

/* The host's decoder finds the chunk, unless its library is laxer about how a block must end. */
bool fail_for_damage(const Plan *plan, Tile *tile, Error *error)
{
    const Read *read = tile->read;
    for (int i = 0; i < tile->step.expansions; i++) {
        while (read->offset != tile->step.expansion[i].offset)
            read++;
        if (!read_in_turns(plan, tile, read, NULL, error))
            return false;
    }
    return fail(error, ERROR_DATA, "%s: cannot read: a chunk at or after %s is damaged",
                plan->source[read->source]->label, box_index_text(&read->box, 0).text);
}
