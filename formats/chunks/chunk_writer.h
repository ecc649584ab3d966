/* Writes boxes to a chunk store, encoding on the caller's thread. Threads may write at once, if the
 * store lets them. */
#ifndef FORMATS_CHUNKS_CHUNK_WRITER_H
#define FORMATS_CHUNKS_CHUNK_WRITER_H

#include "formats/chunks/buffer_pool.h"
#include "formats/chunks/chunk_store.h"
#include "formats/chunks/partial_chunks.h"
#include "formats/chunks/storage.h"
#include "formats/sink.h"

typedef struct {
    const Sink *sink; /* says the shape, type and chunks */
    ChunkStore *store;
    BufferPool *buffers;    /* NULL if every chunk goes to the store's `put_part` */
    PartialChunks *partial; /* NULL if the store has that */
} ChunkWriter;

/* Sets what a sink with such chunks and filters says of its memory. */
void chunk_writer_state_memory(Sink *sink, const Storage *storage);

/* Borrows the sink and the store. Without `encodes`, every chunk goes to `put_part`. Whatever the
 * result, call chunk_writer_close. */
bool chunk_writer_open(ChunkWriter *writer, const Sink *sink, ChunkStore *store, bool encodes,
                       Error *error);

/* As SinkOps.encode. */
bool chunk_writer_encode(const ChunkWriter *writer, WriteRequest *request, Error *error);

/* As SinkOps.write. */
bool chunk_writer_write(const ChunkWriter *writer, const WriteRequest *request, Error *error);

/* After the last write: puts the chunks at the end of an array whose length was unknown. */
bool chunk_writer_finish(const ChunkWriter *writer, Error *error);

/* Accepts one that is all zeros. */
void chunk_writer_close(ChunkWriter *writer);

#endif
