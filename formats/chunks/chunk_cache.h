/* Decoded chunks that further reads will need, and spare buffers to decode into. Threads may use it
 * at once. A chunk is dropped as soon as all that is wanted of it has been taken, and otherwise the
 * oldest goes when there is no room. */
#ifndef FORMATS_CHUNKS_CHUNK_CACHE_H
#define FORMATS_CHUNKS_CHUNK_CACHE_H

#include "core/error.h"

#include <stdint.h>

typedef struct ChunkCache ChunkCache;
typedef struct CachedChunk CachedChunk;

ChunkCache *chunk_cache_open(int64_t buffer_bytes, Error *error);

/* Accepts NULL. */
void chunk_cache_close(ChunkCache *cache);

/* NULL if memory ran out. */
uint8_t *chunk_cache_borrow(ChunkCache *cache);

/* Accepts NULL. */
void chunk_cache_return(ChunkCache *cache, uint8_t *buffer);

/* Holds the chunk with this number, of which `wanted` elements will be taken in all; NULL if memory
 * ran out. Sets `data` to its contents, waiting if another thread is decoding it. If `data` is
 * NULL, the caller must decode it and call chunk_cache_fill. */
CachedChunk *chunk_cache_hold(ChunkCache *cache, int64_t number, int64_t wanted, uint8_t **data);

/* Takes a borrowed buffer over; or NULL, which leaves decoding to the next holder. */
void chunk_cache_fill(ChunkCache *cache, CachedChunk *chunk, uint8_t *data);

/* `taken` elements have been copied out. The cache keeps one chunk, and `room` bytes of others. */
void chunk_cache_release(ChunkCache *cache, CachedChunk *chunk, int64_t taken, int64_t room);

#endif
