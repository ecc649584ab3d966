#include "formats/chunks/chunk_cache.h"

#include "formats/chunks/buffer_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { BUCKETS = 16381 };

struct CachedChunk {
    LIST_ENTRY(CachedChunk) in_bucket;
    TAILQ_ENTRY(CachedChunk) by_age; /* while nothing holds it */
    int64_t number, wanted;
    int holders;
    bool decoding;
    uint8_t *data;
};

struct ChunkCache {
    int64_t buffer_bytes;
    BufferPool *buffers;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t filled;
    int64_t idle_chunks;
    TAILQ_HEAD(, CachedChunk) idle;
    LIST_HEAD(, CachedChunk) bucket[BUCKETS];
};

ChunkCache *chunk_cache_open(int64_t buffer_bytes, Error *error)
{
    ChunkCache *cache = allocate(sizeof *cache, error);
    if (!cache || !(cache->buffers = buffer_pool_open(buffer_bytes, error))) {
        free(cache);
        return NULL;
    }
    cache->buffer_bytes = buffer_bytes;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->filled, NULL);
    TAILQ_INIT(&cache->idle);
    return cache;
}

void chunk_cache_close(ChunkCache *cache)
{
    if (!cache)
        return;
    for (CachedChunk *chunk = TAILQ_FIRST(&cache->idle), *next; chunk; chunk = next) {
        next = TAILQ_NEXT(chunk, by_age);
        free(chunk->data);
        free(chunk);
    }
    buffer_pool_close(cache->buffers);
    pthread_cond_destroy(&cache->filled);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

uint8_t *chunk_cache_borrow(ChunkCache *cache)
{
    return buffer_pool_borrow(cache->buffers);
}

void chunk_cache_return(ChunkCache *cache, uint8_t *buffer)
{
    buffer_pool_return(cache->buffers, buffer);
}

static void leave_idle(ChunkCache *cache, CachedChunk *chunk)
{
    TAILQ_REMOVE(&cache->idle, chunk, by_age);
    cache->idle_chunks--;
}

CachedChunk *chunk_cache_hold(ChunkCache *cache, int64_t number, int64_t wanted, uint8_t **data)
{
    pthread_mutex_lock(&cache->lock);
    CachedChunk *chunk = LIST_FIRST(&cache->bucket[number % BUCKETS]);
    while (chunk && chunk->number != number)
        chunk = LIST_NEXT(chunk, in_bucket);
    if (chunk && chunk->holders == 0)
        leave_idle(cache, chunk);
    if (!chunk && (chunk = calloc(1, sizeof *chunk))) {
        chunk->number = number;
        chunk->wanted = wanted;
        LIST_INSERT_HEAD(&cache->bucket[number % BUCKETS], chunk, in_bucket);
    }
    if (chunk) {
        chunk->holders++;
        while (chunk->decoding)
            pthread_cond_wait(&cache->filled, &cache->lock);
        chunk->decoding = !chunk->data;
        *data = chunk->data;
    }
    pthread_mutex_unlock(&cache->lock);
    return chunk;
}

void chunk_cache_fill(ChunkCache *cache, CachedChunk *chunk, uint8_t *data)
{
    pthread_mutex_lock(&cache->lock);
    chunk->data = data;
    chunk->decoding = false;
    pthread_cond_broadcast(&cache->filled);
    pthread_mutex_unlock(&cache->lock);
}

static void drop(ChunkCache *cache, CachedChunk *chunk)
{
    LIST_REMOVE(chunk, in_bucket);
    chunk_cache_return(cache, chunk->data);
    free(chunk);
}

void chunk_cache_release(ChunkCache *cache, CachedChunk *chunk, int64_t taken, int64_t room)
{
    int64_t most = 1 + room / (cache->buffer_bytes + (int64_t)sizeof *chunk);
    pthread_mutex_lock(&cache->lock);
    chunk->wanted -= taken;
    if (--chunk->holders == 0 && (chunk->wanted <= 0 || !chunk->data)) {
        drop(cache, chunk);
    } else if (chunk->holders == 0) {
        CachedChunk *oldest = TAILQ_FIRST(&cache->idle);
        if (oldest && cache->idle_chunks >= most) {
            leave_idle(cache, oldest);
            drop(cache, oldest);
        }
        TAILQ_INSERT_TAIL(&cache->idle, chunk, by_age);
        cache->idle_chunks++;
    }
    pthread_mutex_unlock(&cache->lock);
}
