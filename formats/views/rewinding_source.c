#include "formats/views/rewinding_source.h"

#include "core/sizes.h"

#include <string.h>

/* It keeps at least so much, to read in long pieces. */
#define LEAST_BYTES (64 * KIB)

typedef struct {
    Source base;
    Source *stream;
    Shape outer; /* of the slabs */
    int64_t slab_bytes, capacity;
    int64_t next; /* the first slab that is unread */
    char *ring;
} RewindingSource;

/* Reads on towards slab `end`, as far as is one box and one stretch of the ring. */
static bool read_more(RewindingSource *self, int64_t end, Error *error)
{
    int axis = self->outer.rank - 1;
    Box first = box_element(&(Box){.size = self->outer}, self->next);
    Box box = {.size = self->base.shape};
    for (int own = 0; own <= axis; own++) {
        box.start[own] = first.start[own];
        box.size.dim[own] = 1;
    }
    int64_t place = self->next % self->capacity;
    box.size.dim[axis] = min64(min64(end - self->next, self->capacity - place),
                               self->outer.dim[axis] - box.start[axis]);
    self->next += box.size.dim[axis];
    return source_read(self->stream, &box, self->ring + place * self->slab_bytes, error);
}

/* Copies the box's part of so many slabs, which follow each other in the ring. Returns its end. */
static char *copy_out(const RewindingSource *self, const Box *box, int64_t slab, int64_t count,
                      char *data)
{
    int axis = self->outer.rank - 1;
    int size = source_element_size(&self->base);
    int64_t stride[MAX_RANK];
    shape_strides(&self->base.shape, stride);
    Shape part = {box->size.rank - axis, {count}};
    char *first = self->ring + slab % self->capacity * self->slab_bytes;
    for (int own = axis + 1; own < box->size.rank; own++) {
        part.dim[own - axis] = box->size.dim[own];
        first += box->start[own] * stride[own] * size;
    }
    int64_t elements = shape_elements(&part);
    if (elements * size == count * self->slab_bytes)
        memcpy(data, first, (size_t)(elements * size));
    else
        strided_gather(&(Strided){first, &part, stride + axis, size}, 0, elements, data);
    return data + elements * size;
}

static bool rewinding_read(Source *source, Box *box, void *data, Error *error)
{
    RewindingSource *self = (RewindingSource *)source;
    Box slabs = *box;
    slabs.size.rank = self->outer.rank;
    Runs runs = box_runs(&slabs, &self->outer);
    for (int64_t run = 0; run < runs.count; run++) {
        int64_t slab = runs_offset(&runs, run);
        if (slab < self->next - self->capacity)
            return fail(
                error, ERROR_INTERNAL,
                "%s: was wanted out of order; save it as a plain file, and please report this",
                source->label);
        for (int64_t end = slab + runs.length, count; slab < end; slab += count) {
            while (self->next <= slab)
                if (!read_more(self, end, error))
                    return false;
            count = min64(min64(end, self->next) - slab, self->capacity - slab % self->capacity);
            data = copy_out(self, box, slab, count, data);
        }
    }
    return true;
}

static bool rewinding_finish(Source *source, Error *error)
{
    return source_finish(((RewindingSource *)source)->stream, error);
}

static void rewinding_cancel(Source *source)
{
    source_cancel(((RewindingSource *)source)->stream);
}

static const SourceOps OPS = {rewinding_read, .finish = rewinding_finish,
                              .cancel = rewinding_cancel};

Source *rewinding_source_open(Source *stream, int axis, int64_t slabs, Arena *arena, Error *error)
{
    RewindingSource *self = arena_allocate(arena, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (RewindingSource){*stream, stream, .outer = stream->shape};
    self->outer.rank = axis + 1;
    self->slab_bytes =
        shape_elements(&stream->shape) / shape_elements(&self->outer) * source_element_size(stream);
    self->capacity = max64(slabs, LEAST_BYTES / self->slab_bytes);
    self->base.ops = &OPS;
    self->base.decoder = source_decoder(stream);
    self->base.standing_bytes += self->capacity * self->slab_bytes;
    self->ring = arena_allocate(arena, (size_t)(self->capacity * self->slab_bytes), error);
    return self->ring ? &self->base : NULL;
}

bool source_rewinds(const Source *source)
{
    return source->ops == &OPS;
}
