/* Spare buffers of one size, to code chunks in. All users of a size share a pool, so that the files
 * of a pattern do not each pay for fresh pages. Threads may use it at once. */
#ifndef FORMATS_CHUNKS_BUFFER_POOL_H
#define FORMATS_CHUNKS_BUFFER_POOL_H

#include "core/error.h"

#include <stdint.h>

typedef struct BufferPool BufferPool;

BufferPool *buffer_pool_open(int64_t bytes, Error *error);

/* Accepts NULL. */
void buffer_pool_close(BufferPool *pool);

/* Frees the spare buffers of every pool. */
void buffer_pools_empty(void);

/* NULL if memory ran out. */
uint8_t *buffer_pool_borrow(BufferPool *pool);

/* Accepts a NULL buffer. */
void buffer_pool_return(BufferPool *pool, uint8_t *buffer);

#endif
