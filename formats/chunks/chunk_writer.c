/* A request's `encoded` holds its whole chunks in turn, each after its length as an int64. */
#include "formats/chunks/chunk_writer.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "formats/chunks/chunk_grid.h"

#include <string.h>

static int64_t chunk_bytes(const Sink *sink)
{
    return shape_elements(&sink->chunks) * dtype_size(sink->dtype);
}

void chunk_writer_state_memory(Sink *sink, const Storage *storage)
{
    int64_t chunk = shape_elements(&storage->chunks) * dtype_size(sink->dtype);
    /* The encoded chunks, and two buffers to encode in. */
    sink->encoded_bytes = 3 * dtype_size(sink->dtype);
    sink->coder_bytes = storage->zstd   ? zstd_coder_bytes(storage->level, chunk)
                        : storage->gzip ? DEFLATE_CODER_BYTES
                                        : 0;
    /* A chunk that is written in parts waits in memory. */
    sink->standing_bytes = max64(chunk - PARTIAL_CHUNK_BYTES, 0);
    int64_t bytes = shape_elements(&sink->shape) * dtype_size(sink->dtype);
    sink->overhead_bytes = bytes < 0 ? PARTIAL_CHUNK_BYTES : min64(bytes, PARTIAL_CHUNK_BYTES);
}

bool chunk_writer_open(ChunkWriter *writer, const Sink *sink, ChunkStore *store, bool encodes,
                       Error *error)
{
    *writer = (ChunkWriter){sink, store, NULL, NULL};
    if (store->ops->put_part && (!encodes || chunk_bytes(sink) > LARGEST_CODED_CHUNK))
        return true;
    if (chunk_bytes(sink) > LARGEST_CODED_CHUNK)
        return fail(error, ERROR_USAGE,
                    "output chunks of %s would exceed 1 GiB; give smaller --chunks",
                    shape_text(&sink->chunks).text);
    return (writer->buffers = buffer_pool_open(codec_bound(chunk_bytes(sink)), error)) &&
           (store->ops->put_part ||
            (writer->partial =
                 partial_chunks_open(&sink->chunks, dtype_size(sink->dtype), store->fill, error)));
}

void chunk_writer_close(ChunkWriter *writer)
{
    buffer_pool_close(writer->buffers);
    partial_chunks_close(writer->partial);
}

/* Of the chunk at `origin`, those that lie in the array. */
static int64_t elements_in_chunk(const Sink *sink, const int64_t *origin)
{
    int64_t count = 1;
    for (int axis = 0; axis < sink->chunks.rank; axis++) {
        int64_t extent = sink->shape.dim[axis];
        count *= min64(sink->chunks.dim[axis],
                       extent == LENGTH_UNKNOWN ? INT64_MAX : extent - origin[axis]);
    }
    return count;
}

static bool covers_chunk(const ChunkWriter *writer, const ChunkVisit *visit)
{
    return writer->buffers &&
           shape_elements(&visit->part.size) == elements_in_chunk(writer->sink, visit->origin);
}

bool chunk_writer_encode(const ChunkWriter *writer, WriteRequest *request, Error *error)
{
    if (!writer->buffers)
        return true;
    const Sink *sink = writer->sink;
    uint8_t *buffer[] = {buffer_pool_borrow(writer->buffers), buffer_pool_borrow(writer->buffers)};
    bool done = buffer[0] && buffer[1];
    Selection selection = selection_of(request->box, NULL);
    text_clear(&request->encoded);
    for (ChunkVisit visit = {0}; done && chunk_visit_next(&visit, &selection, &sink->chunks);) {
        if (!covers_chunk(writer, &visit))
            continue;
        if (!shape_equal(&visit.part.size, &sink->chunks))
            copy_strided(buffer[0], 1, writer->store->fill, 0, shape_elements(&sink->chunks),
                         dtype_size(sink->dtype));
        chunk_visit_copy(&visit, &selection, &sink->chunks, buffer[0], (void *)request->data,
                         dtype_size(sink->dtype), true);
        int64_t bytes = chain_encode(&writer->store->chain, buffer, chunk_bytes(sink),
                                     codec_bound(chunk_bytes(sink)));
        done = bytes >= 0;
        text_add_bytes(&request->encoded, &bytes, sizeof bytes);
        text_add_bytes(&request->encoded, buffer[0], (size_t)max64(bytes, 0));
    }
    buffer_pool_return(writer->buffers, buffer[0]);
    buffer_pool_return(writer->buffers, buffer[1]);
    return (done && !request->encoded.failed) || fail_no_memory(error);
}

/* Adds a part to its chunk, and puts that if it is whole. Without a request, puts any chunk that is
 * left, if `was_put` comes out true. */
static bool assemble(const ChunkWriter *writer, const WriteRequest *request, ChunkVisit *visit,
                     bool *was_put, Error *error)
{
    ChunkStore *store = writer->store;
    int64_t whole = chunk_bytes(writer->sink);
    uint8_t *buffer[] = {buffer_pool_borrow(writer->buffers), buffer_pool_borrow(writer->buffers)};
    bool done = (buffer[0] && buffer[1]) || fail_no_memory(error);
    if (done && request)
        done = partial_chunks_add(writer->partial, request->box, request->data, visit,
                                  elements_in_chunk(writer->sink, visit->origin), buffer[0],
                                  was_put, error);
    else if (done)
        done = partial_chunks_take(writer->partial, visit->origin, buffer[0], was_put, error);
    if (done && *was_put) {
        int64_t bytes = chain_encode(&store->chain, buffer, whole, codec_bound(whole));
        done = bytes >= 0 ? store->ops->put(store, visit->origin, buffer[0], bytes, error)
                          : fail_no_memory(error);
    }
    buffer_pool_return(writer->buffers, buffer[0]);
    buffer_pool_return(writer->buffers, buffer[1]);
    return done;
}

bool chunk_writer_write(const ChunkWriter *writer, const WriteRequest *request, Error *error)
{
    ChunkStore *store = writer->store;
    Selection selection = selection_of(request->box, NULL);
    const char *next = request->encoded.data;
    bool done = true;
    for (ChunkVisit visit = {0};
         done && chunk_visit_next(&visit, &selection, &writer->sink->chunks);) {
        if (covers_chunk(writer, &visit)) {
            int64_t bytes;
            memcpy(&bytes, next, sizeof bytes);
            done = store->ops->put(store, visit.origin, next + sizeof bytes, bytes, error);
            next += (int64_t)sizeof bytes + bytes;
        } else if (writer->partial) {
            done = assemble(writer, request, &visit, &(bool){false}, error);
        } else {
            done = store->ops->put_part(store, request->box, &visit.part, request->data, error);
        }
    }
    return done;
}

bool chunk_writer_finish(const ChunkWriter *writer, Error *error)
{
    for (bool was_put = writer->partial != NULL; was_put;)
        if (!assemble(writer, NULL, &(ChunkVisit){0}, &was_put, error))
            return false;
    return true;
}
