#include "pipeline/plan/device_slab.h"

#include "core/sizes.h"

/* A larger one spares no time. */
#define LARGEST_SLAB_BYTES (8 * GIB)
/* Only its coded bytes cross the bus, so a piece can be this much longer than a transfer. */
enum { PIECE_FACTOR = 2 };
/* A tile's calls take longer than a piece's decoding, and larger slots would be slow to pin. So a
 * tile takes as many pieces as fitted at worst so far, with one part in so many to spare. */
enum { MOST_PIECES = 4, SPARE_SHARE = 4 };

_Static_assert(MAX_READS <= 64, "each read needs a bit");

int64_t device_slab_room(const Plan *plan, const Budget *budget, int64_t resident_bytes)
{
    bool suits = budget->decodes && budget->devices == 1;
    for (int i = 0; i < plan->sources; i++)
        suits &= !plan->source[i]->sequential;
    int64_t room = min64(budget->resident - resident_bytes, budget->largest_buffer);
    /* The rest is for the slots' coded boxes, and for aligning the reads. */
    return suits ? clamp64(room / 4 * 3 - MAX_READS * READ_ALIGNMENT, 0, LARGEST_SLAB_BYTES) : 0;
}

/* Each piece is one run in the slab. */
static Shape piece_of(const DeviceSlab *slab, const Read *read)
{
    const Source *source = slab->plan->source[read->source];
    int size = source_element_size(source);
    TileConstraints constraints = {target_for_source(source, max64(slab->piece_bytes / size, 1)),
                                   max64(slab->largest_piece / size, 1), .in_order = true};
    constrain_to_chunks(&constraints, source->storage.chunks);
    return choose_tile(&read->box.size, &constraints);
}

void device_slab_open(DeviceSlab *slab, Plan *plan, const Tile *largest, const Budget *budget)
{
    *slab = (DeviceSlab){plan, PIECE_FACTOR * budget->chunk_bytes,
                         budget->largest_tile - plan->slot.output_bytes, .pieces.done = true};
    int64_t bytes = 0;
    for (const Read *read = largest->read; read < largest->read + largest->reads; read++) {
        Shape piece = piece_of(slab, read);
        bytes =
            max64(bytes, shape_elements(&piece) * source_element_size(plan->source[read->source]));
    }
    plan->slot.input_bytes = slab->largest_piece = bytes;
    plan->work.resident_bytes[BUFFER_SLAB] = largest->step.input_bytes;
}

void device_slab_take_reads(DeviceSlab *slab, Tile *tile)
{
    for (int i = 0; i < tile->reads; i++) {
        const Read *wanted = &tile->read[i];
        Read *held = &slab->read[i];
        if (i < slab->reads && held->source == wanted->source && held->offset == wanted->offset &&
            box_equal(&held->box, &wanted->box))
            continue;
        *held = *wanted;
        slab->missing |= UINT64_C(1) << i;
    }
    slab->reads = tile->reads;
    tile->reads = 0;
    tile->step.input_bytes = 0;
}

bool device_slab_next(DeviceSlab *slab, Tile *tile)
{
    Box piece;
    while (!tile_walk_next(&slab->pieces, &piece)) {
        if (!slab->missing)
            return false;
        slab->filling = __builtin_ctzll(slab->missing);
        slab->missing &= slab->missing - 1;
        const Read *read = &slab->read[slab->filling];
        Shape size = piece_of(slab, read);
        slab->pieces = tile_walk(&read->box, &size);
    }
    const Read *read = &slab->read[slab->filling];
    bool is_rows =
        piece.size.rank > 0 && shape_depth(&piece.size, ~1U) == shape_depth(&read->box.size, ~1U);
    Box next;
    for (int more = is_rows ? slab->stored_pieces[read->source] - 1 : 0;
         more > 0 && tile_walk_next(&slab->pieces, &next); more--)
        piece.size.dim[0] += next.size.dim[0];
    tile_clear(tile);
    tile_add_read(tile, slab->plan, read->source, &piece);
    piece = box_counted_from(&piece, &read->box);
    tile->step.fills_slab = true;
    tile->step.slab_offset =
        read->offset +
        box_offset(&piece, &read->box.size) * source_element_size(slab->plan->source[read->source]);
    tile->progress = 0;
    return true;
}

void device_slab_learn(DeviceSlab *slab, const Tile *tile)
{
    if (tile->reads == 0)
        return;
    const CodedBox *box = tile->step.expansions > 0 ? &tile->step.expansion->box : NULL;
    int64_t stored = box ? coded_box_bytes(box) + coded_box_bytes(box) / SPARE_SHARE : 0;
    int pieces = box ? (int)clamp64(box->decoded_bytes / stored, 1, MOST_PIECES) : 1;
    atomic_int *least = &slab->stored_pieces[tile->read->source];
    int known = *least;
    while ((known == 0 || pieces < known) && !atomic_compare_exchange_weak(least, &known, pieces)) {
    }
}

View device_slab_view(const DeviceSlab *slab, int read, const IndexMap *map, const Box *box,
                      int element_size)
{
    const Box *held = &slab->read[read].box;
    int64_t before = box_offset(held, &held->size) * element_size;
    return tile_view_within(map, box, &held->size, BUFFER_SLAB, slab->read[read].offset - before,
                            element_size);
}
