#include "formats/chunks/buffer_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { MOST_SPARES = 64 };

struct BufferPool {
    LIST_ENTRY(BufferPool) in_list;
    int64_t bytes;
    int users;
    int spares;
    uint8_t *spare[MOST_SPARES];
};

/* The lock guards the list and every pool in it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, BufferPool) pools;

BufferPool *buffer_pool_open(int64_t bytes, Error *error)
{
    pthread_mutex_lock(&lock);
    BufferPool *pool = LIST_FIRST(&pools);
    while (pool && pool->bytes != bytes)
        pool = LIST_NEXT(pool, in_list);
    if (!pool && (pool = allocate(sizeof *pool, error))) {
        pool->bytes = bytes;
        LIST_INSERT_HEAD(&pools, pool, in_list);
    }
    if (pool)
        pool->users++;
    pthread_mutex_unlock(&lock);
    return pool;
}

void buffer_pool_close(BufferPool *pool)
{
    pthread_mutex_lock(&lock);
    if (pool && --pool->users == 0) {
        LIST_REMOVE(pool, in_list);
        while (pool->spares > 0)
            free(pool->spare[--pool->spares]);
        free(pool);
    }
    pthread_mutex_unlock(&lock);
}

void buffer_pools_empty(void)
{
    pthread_mutex_lock(&lock);
    for (BufferPool *pool = LIST_FIRST(&pools); pool; pool = LIST_NEXT(pool, in_list))
        while (pool->spares > 0)
            free(pool->spare[--pool->spares]);
    pthread_mutex_unlock(&lock);
}

uint8_t *buffer_pool_borrow(BufferPool *pool)
{
    pthread_mutex_lock(&lock);
    uint8_t *buffer = pool->spares > 0 ? pool->spare[--pool->spares] : NULL;
    pthread_mutex_unlock(&lock);
    return buffer ? buffer : malloc((size_t)pool->bytes);
}

void buffer_pool_return(BufferPool *pool, uint8_t *buffer)
{
    pthread_mutex_lock(&lock);
    bool kept = buffer && pool->spares < MOST_SPARES;
    if (kept)
        pool->spare[pool->spares++] = buffer;
    pthread_mutex_unlock(&lock);
    if (!kept)
        free(buffer);
}
