#include "formats/internal/temporary.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "formats/internal/scratch_array.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* A further read costs as much as so many further bytes. */
enum { READ_COST = 4096 };

/* The storage of a chunked array has an axis for the chunks, and then those of one. */
static Shape storage_shape(const Temporary *self)
{
    const Shape *shape = &self->sink.shape;
    const Shape *chunks = &self->sink.chunks;
    if (chunks->rank == 0)
        return *shape;
    Shape stored = {shape->rank + 1, {1}};
    for (int axis = 0; axis < shape->rank; axis++) {
        stored.dim[0] *= divide_up(shape->dim[axis], chunks->dim[axis]);
        stored.dim[axis + 1] = chunks->dim[axis];
    }
    return stored;
}

static Box place_of(const Temporary *self, const ChunkVisit *visit, const Box *box)
{
    const Shape *chunks = &self->sink.chunks;
    Box place = {.size = {chunks->rank + 1, {1}}};
    for (int axis = 0; axis < chunks->rank; axis++) {
        place.start[0] = place.start[0] * divide_up(self->sink.shape.dim[axis], chunks->dim[axis]) +
                         visit->origin[axis] / chunks->dim[axis];
        place.start[axis + 1] = box->start[axis] + visit->part.start[axis] - visit->origin[axis];
        place.size.dim[axis + 1] = visit->part.size.dim[axis];
    }
    return place;
}

/* The one run of the storage that holds a place in a chunk. */
static Box span_of(Box place, const Shape *chunks)
{
    bool is_inner = false;
    for (int axis = 1; axis < place.size.rank; axis++) {
        bool is_long = place.size.dim[axis] > 1;
        if (is_inner) {
            place.start[axis] = 0;
            place.size.dim[axis] = chunks->dim[axis - 1];
        }
        is_inner |= is_long;
    }
    return place;
}

/* Whether to move all of the span. A write may only add what lies beyond the array's edges. */
static bool takes_span(const Temporary *self, const ChunkVisit *visit, const Box *place,
                       const Box *span, bool writes)
{
    if (!writes)
        return shape_elements(&span->size) * dtype_size(self->sink.dtype) <=
               box_runs(place, &self->storage->shape).count * READ_COST;
    for (int axis = 0; axis < self->sink.shape.rank; axis++)
        if (place->size.dim[axis + 1] <
            min64(span->size.dim[axis + 1], self->sink.shape.dim[axis] - visit->origin[axis]))
            return false;
    return true;
}

static bool transfer_chunks(const Temporary *self, const Box *box, char *data, bool writes,
                            Error *error)
{
    const Shape *chunks = &self->sink.chunks;
    int size = dtype_size(self->source.dtype);
    char *buffer = allocate((size_t)(shape_elements(chunks) * size), error);
    bool done = buffer != NULL;
    Selection selection = selection_of(box, NULL);
    int64_t stride[2][MAX_RANK];
    shape_strides(&box->size, stride[0]);
    for (ChunkVisit visit = {0}; done && chunk_visit_next(&visit, &selection, chunks);) {
        Box place = place_of(self, &visit, box);
        Box moved = span_of(place, chunks);
        moved = takes_span(self, &visit, &place, &moved, writes) ? moved : place;
        place = box_counted_from(&place, &moved);
        shape_strides(&moved.size, stride[1]);
        Strided in_box = {data + box_offset(&visit.part, &box->size) * size, &visit.part.size,
                          stride[0], size};
        Strided in_buffer = {buffer + box_offset(&place, &moved.size) * size, &visit.part.size,
                             stride[1] + 1, size};
        done = writes || source_read(self->storage, &moved, buffer, error);
        if (done)
            strided_copy(writes ? &in_buffer : &in_box, writes ? &in_box : &in_buffer);
        done = done && (!writes || scratch_array_write(self->storage, &moved, buffer, error));
    }
    free(buffer);
    return done;
}

static bool transfer(const Temporary *self, Box box, void *data, bool writes, Error *error)
{
    RemoteBuffer *remote = self->sink.remote;
    if (remote) {
        Runs runs = box_runs(&box, &self->sink.shape);
        return remote->transfer(remote, &runs, dtype_size(self->sink.dtype), data, writes, error);
    }
    if (self->sink.chunks.rank)
        return transfer_chunks(self, &box, data, writes, error);
    return writes ? scratch_array_write(self->storage, &box, data, error)
                  : source_read(self->storage, &box, data, error);
}

static bool temporary_read(Source *source, Box *box, void *data, Error *error)
{
    const Temporary *self = (const Temporary *)source;
    Box held = *box;
    for (int axis = 0; axis < held.size.rank; axis++)
        held.start[axis] -= self->origin[axis];
    if (!box_lies_within(&held, &self->sink.shape))
        return fail(error, ERROR_INTERNAL, "%s is read where it was not computed", source->label);
    return transfer(self, held, data, false, error);
}

static bool temporary_place(const Source *source, Placement *placement)
{
    const Temporary *self = (const Temporary *)source;
    *placement = (Placement){.buffer = self->sink.remote};
    shape_strides(&self->sink.shape, placement->stride);
    for (int axis = 0; axis < source->shape.rank; axis++)
        placement->first -= self->origin[axis] * placement->stride[axis];
    return self->sink.chunks.rank == 0;
}

static void temporary_expect(Source *source, const Box *box)
{
    Temporary *self = (Temporary *)source;
    Box *all = &self->expected;
    *all = self->is_expected ? *all : *box;
    self->is_expected = true;
    for (int axis = 0; axis < box->size.rank; axis++) {
        int64_t end =
            max64(all->start[axis] + all->size.dim[axis], box->start[axis] + box->size.dim[axis]);
        all->start[axis] = min64(all->start[axis], box->start[axis]);
        all->size.dim[axis] = end - all->start[axis];
    }
}

bool temporary_lies_behind(const Temporary *temporary, Source *source)
{
    bool found = source_decoder(source) == &temporary->source;
    for (int i = 0; i < source->origins; i++)
        found |= source_decoder(source->origin[i]) == &temporary->source;
    return found;
}

void temporary_expect_nothing(Temporary *temporary)
{
    temporary->is_expected = false;
}

Box temporary_expected(const Temporary *temporary)
{
    Box whole = {.size = temporary->source.shape};
    return temporary->is_expected            ? temporary->expected
           : shape_elements(&whole.size) > 0 ? box_element(&whole, 0)
                                             : whole;
}

void temporary_narrow(Temporary *temporary, const Box *box)
{
    memcpy(temporary->origin, box->start, sizeof temporary->origin);
    temporary->sink.shape = box->size;
}

static bool temporary_write(Sink *sink, const WriteRequest *request, Error *error)
{
    const Temporary *self = (const Temporary *)((char *)sink - offsetof(Temporary, sink));
    return transfer(self, *request->box, (void *)request->data, true, error);
}

void temporary_init(Temporary *temporary, const char *label, DType dtype, const Shape *shape)
{
    static const SourceOps SOURCE_OPS = {temporary_read, .expect = temporary_expect,
                                         .place = temporary_place};
    static const SinkOps SINK_OPS = {.write = temporary_write};
    *temporary = (Temporary){.source = {&SOURCE_OPS, label, dtype, .shape = *shape},
                             .sink = {&SINK_OPS, dtype, *shape, .is_temporary = true}};
}

void temporary_set_chunks(Temporary *temporary, Shape chunks)
{
    if (chunks.rank < MAX_RANK)
        temporary->sink.chunks = chunks;
}

int64_t temporary_bytes(const Temporary *temporary)
{
    Shape stored = storage_shape(temporary);
    return shape_elements(&stored) * dtype_size(temporary->source.dtype);
}

bool temporary_allocate(Temporary *temporary, int64_t room, Error *error)
{
    bool in_memory = temporary_bytes(temporary) <= room;
    Shape stored = storage_shape(temporary);
    temporary->storage =
        scratch_array_open(&stored, dtype_size(temporary->source.dtype), in_memory, error);
    temporary->memory = in_memory && temporary->storage ? temporary_bytes(temporary) : 0;
    return temporary->storage != NULL;
}

const void *temporary_memory(const Temporary *temporary)
{
    return temporary->storage ? scratch_array_memory(temporary->storage) : NULL;
}

void temporary_adopt(Temporary *temporary, RemoteBuffer *buffer)
{
    temporary->sink.remote = buffer;
}

void temporary_release(Temporary *temporary)
{
    if (temporary->sink.remote)
        temporary->sink.remote->release(temporary->sink.remote);
    temporary->sink.remote = NULL;
    source_close(temporary->storage);
    temporary->storage = NULL;
    temporary->memory = 0;
}
