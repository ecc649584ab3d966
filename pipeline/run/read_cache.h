/* Keeps boxes in host memory that a plan will read again. The plan sees to it that they fit. */
#ifndef PIPELINE_RUN_READ_CACHE_H
#define PIPELINE_RUN_READ_CACHE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { READ_CACHE_BUCKETS = 4093 };

/* Threads may get and put at once. */
typedef struct {
    _Atomic(struct KeptBox *) bucket[READ_CACHE_BUCKETS];
} ReadCache;

void read_cache_init(ReadCache *cache);

/* Copies what was put under `key` to `data`; false if nothing has been yet. */
bool read_cache_get(ReadCache *cache, int64_t key, void *data);

/* Does nothing if memory runs out, which only costs another read. */
void read_cache_put(ReadCache *cache, int64_t key, const void *data, int64_t bytes);

void read_cache_free(ReadCache *cache);

#endif
