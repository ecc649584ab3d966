/* Writes a chunked dataset by encoding chunks on the caller's thread and handing them to HDF5. A
 * chunk that a box covers only in part goes through HDF5's own cache and filters instead. */
#ifndef FORMATS_HDF5_CHUNK_WRITER_H
#define FORMATS_HDF5_CHUNK_WRITER_H

#include "formats/chunks/buffer_pool.h"
#include "formats/codecs/codec.h"
#include "formats/hdf5/library/library.h"
#include "formats/sink.h"

typedef struct {
    const Sink *sink;
    const char *label;
    hid_t dataset, memory_type; /* borrowed */
    CodecChain chain;
    BufferPool *buffers; /* NULL if every chunk must go through HDF5 */
} ChunkWriter;

/* Call it with the library's lock held, and the first four fields set. */
bool chunk_writer_open(ChunkWriter *writer, Error *error);

/* As SinkOps.encode; it needs no lock. */
bool chunk_writer_encode(const ChunkWriter *writer, WriteRequest *request, Error *error);

/* As SinkOps.write. Call it with the lock held, once the dataset is long enough. */
bool chunk_writer_write(const ChunkWriter *writer, const WriteRequest *request, Error *error);

#endif
