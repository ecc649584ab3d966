#include "formats/temporary.h"

#include "formats/scratch_array.h"

#include <stddef.h>

static bool temporary_read(Source *source, Box *box, void *data, Error *error)
{
    return source_read(((Temporary *)source)->storage, box, data, error);
}

static bool temporary_write(Sink *sink, const WriteRequest *request, Error *error)
{
    const Temporary *self = (const Temporary *)((char *)sink - offsetof(Temporary, sink));
    return scratch_array_write(self->storage, request->box, request->data, error);
}

void temporary_init(Temporary *temporary, const char *label, DType dtype, const Shape *shape)
{
    static const SourceOps SOURCE_OPS = {.read = temporary_read};
    static const SinkOps SINK_OPS = {.write = temporary_write};
    *temporary = (Temporary){.source = {&SOURCE_OPS, label, dtype, *shape},
                             .sink = {&SINK_OPS, dtype, *shape}};
}

int64_t temporary_bytes(const Temporary *temporary)
{
    return shape_elements(&temporary->source.shape) * dtype_size(temporary->source.dtype);
}

bool temporary_allocate(Temporary *temporary, int64_t room, Error *error)
{
    bool in_memory = temporary_bytes(temporary) <= room;
    temporary->storage = scratch_array_open(&temporary->source.shape,
                                            dtype_size(temporary->source.dtype), in_memory, error);
    temporary->memory = in_memory && temporary->storage ? temporary_bytes(temporary) : 0;
    return temporary->storage != NULL;
}

void temporary_release(Temporary *temporary)
{
    source_close(temporary->storage);
    temporary->storage = NULL;
    temporary->memory = 0;
}
