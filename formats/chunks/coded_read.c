/* The chunks fill the room from its start, and their tables from its end, until all are there. */
#include "formats/chunks/coded_read.h"

#include "core/sizes.h"
#include "formats/codecs/codec.h"

#include <string.h>

typedef struct {
    Source *source;
    uint8_t *data;
    int64_t used;
    CodedBlock *table;
    CodedBox *coded;
    int64_t chunks;
} Gathering;

static int64_t room_left(const Gathering *self)
{
    return (uint8_t *)self->table - self->data - self->used;
}

/* False if it is not one coded chunk, or does not fit. */
static bool add_chunk(Gathering *self, const Box *box)
{
    CodedBox *coded = self->coded;
    uint8_t *chunk = self->data + self->used;
    int64_t length = source_get_coded(self->source, box, chunk, room_left(self));
    int64_t bytes = shape_elements(&box->size) * coded->element_size;
    int64_t blocks = bitshuffle_count_blocks(chunk, length, bytes, coded->element_size);
    if (blocks == 0 || length + blocks * (int64_t)sizeof(CodedBlock) > room_left(self))
        return false;
    CodedBlock whole = {(uint32_t)self->used, (uint32_t)length, (uint32_t)coded->decoded_bytes,
                        (uint32_t)bytes};
    if (!bitshuffle_list_blocks(self->data, whole, coded->element_size, self->table - blocks))
        return false;
    self->used += length;
    self->table -= blocks;
    self->chunks++;
    coded->blocks += blocks;
    coded->decoded_bytes += bytes;
    return true;
}

/* The grid of a virtual dataset whose sources interleave has a row of each in a cell. */
static bool add_rows(Gathering *self, Box box)
{
    int64_t end = box.start[0] + box.size.dim[0];
    for (box.size.dim[0] = 1; box.start[0] < end; box.start[0]++)
        if (!add_chunk(self, &box))
            return false;
    return true;
}

int64_t coded_read(Source *source, const Box *box, void *data, int64_t room, CodedBox *coded)
{
    int size = source_element_size(source);
    int64_t bytes = shape_elements(&box->size) * size;
    if (!source_is_coded(source) || bytes <= 0 || bytes > INT32_MAX)
        return 0;
    *coded = (CodedBox){.element_size = size};
    Gathering self = {source, data, 0, (CodedBlock *)data + (size_t)room / sizeof(CodedBlock),
                      .coded = coded};
    Selection selection = selection_of(box, NULL);
    for (ChunkVisit visit = {0}; chunk_visit_next(&visit, &selection, &source->storage.chunks);) {
        Box cell = visit.part;
        if (box_runs(&cell, &box->size).count != 1)
            return 0;
        for (int axis = 0; axis < cell.size.rank; axis++)
            cell.start[axis] += box->start[axis];
        if (!add_chunk(&self, &cell) && (cell.size.dim[0] == 1 || !add_rows(&self, cell)))
            return 0;
    }
    coded->table = round_up(self.used, sizeof(CodedBlock));
    memmove(self.data + coded->table, self.table, (size_t)coded->blocks * sizeof(CodedBlock));
    return self.chunks;
}
