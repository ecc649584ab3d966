#include "formats/chunks/chunked_source.h"

#include "formats/chunks/chunk_reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Source base;
    ChunkReader reader;
} ChunkedSource;

static bool chunked_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                               Error *error)
{
    return chunk_reader_read(&((ChunkedSource *)source)->reader, box, step, data, error);
}

static bool chunked_read(Source *source, Box *box, void *data, Error *error)
{
    return chunked_read_every(source, box, NULL, data, error);
}

static bool chunked_finish(Source *source, Error *error)
{
    ChunkStore *store = ((ChunkedSource *)source)->reader.store;
    return !store->ops->finish || store->ops->finish(store, error);
}

static void close_store(ChunkStore *store)
{
    if (store->ops->close)
        store->ops->close(store);
}

static void chunked_close(Source *source)
{
    ChunkReader *reader = &((ChunkedSource *)source)->reader;
    chunk_reader_close(reader);
    close_store(reader->store);
    free(source);
}

static bool check_chunks(const Source *layout, Error *error)
{
    const Shape *chunks = &layout->storage.chunks;
    return shape_check(chunks, layout->label, error) &&
           (layout->shape.rank == 0 || chunk_reader_suits(layout) ||
            fail(error, ERROR_DATA, "%s: its chunks of %s are empty or over 1 GiB", layout->label,
                 shape_text(chunks).text));
}

Source *chunked_source_open(const Source *layout, ChunkStore *store, Error *error)
{
    static const SourceOps OPS = {chunked_read, chunked_read_every, .finish = chunked_finish,
                                  .close = chunked_close};
    ChunkedSource *self = check_chunks(layout, error) ? allocate(sizeof *self, error) : NULL;
    if (!self || !chunk_reader_open(&self->reader, memcpy(&self->base, layout, sizeof *layout),
                                    store, error)) {
        close_store(store);
        free(self);
        return NULL;
    }
    Source *source = &self->base;
    int64_t chunk =
        codec_bound(shape_elements(&source->storage.chunks) * dtype_size(source->dtype));
    source->ops = &OPS;
    source->decoding_bytes = 2 * chunk;
    source->standing_bytes += chunk;
    return source;
}
