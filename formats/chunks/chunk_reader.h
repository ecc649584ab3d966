/* Reads boxes from a chunk store, decoding on the caller's thread. Threads may read at once. */
#ifndef FORMATS_CHUNKS_CHUNK_READER_H
#define FORMATS_CHUNKS_CHUNK_READER_H

#include "formats/chunks/chunk_cache.h"
#include "formats/chunks/chunk_store.h"
#include "formats/source.h"

typedef struct {
    Source *source; /* says the shape, type and chunks, and counts those that are decoded */
    ChunkStore *store;
    ChunkCache *cache;
} ChunkReader;

/* Whether the source has chunks, of a size that the codecs take. */
bool chunk_reader_suits(const Source *source);

/* For such a source. Borrows it and the store. Fails only for lack of memory. */
bool chunk_reader_open(ChunkReader *reader, Source *source, ChunkStore *store, Error *error);

/* As SourceOps.read_every. Fails with ERROR_DATA for a chunk that decodes wrongly. */
bool chunk_reader_read(ChunkReader *reader, const Box *box, const int64_t *step, void *data,
                       Error *error);

/* As source_get_coded, for a store whose chain suits a CodedBox. */
int64_t chunk_reader_get_coded(ChunkReader *reader, const Box *box, uint8_t *buffer,
                               int64_t capacity);

/* Accepts one that is all zeros. */
void chunk_reader_close(ChunkReader *reader);

#endif
