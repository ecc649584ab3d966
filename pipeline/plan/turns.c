#include "pipeline/plan/turns.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    int64_t issued, served;
} Counts;

_Static_assert(sizeof(Counts) == TURN_BYTES, "callers count on this memory");

struct Turns {
    pthread_mutex_t lock; /* guards `served` */
    pthread_cond_t turned;
    Counts block[];
};

Turns *turns_open(int64_t blocks, Error *error)
{
    Turns *turns = allocate(sizeof *turns + (size_t)blocks * sizeof(Counts), error);
    if (turns) {
        pthread_mutex_init(&turns->lock, NULL);
        pthread_cond_init(&turns->turned, NULL);
    }
    return turns;
}

int64_t turns_issue(Turns *turns, int64_t block)
{
    return turns->block[block].issued++;
}

void turns_begin(Turns *turns, int64_t block, int64_t turn)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->block[block].served != turn)
        pthread_cond_wait(&turns->turned, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

void turns_end(Turns *turns, int64_t block)
{
    pthread_mutex_lock(&turns->lock);
    turns->block[block].served++;
    pthread_cond_broadcast(&turns->turned);
    pthread_mutex_unlock(&turns->lock);
}

void turns_close(Turns *turns)
{
    if (!turns)
        return;
    pthread_cond_destroy(&turns->turned);
    pthread_mutex_destroy(&turns->lock);
    free(turns);
}
