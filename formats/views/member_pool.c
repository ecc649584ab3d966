#include "formats/views/member_pool.h"

#include "formats/files/file_stamps.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Source *source; /* NULL while it is closed */
    int readers;
    Selection wanted;
} Member;

struct MemberPool {
    Members members;

    pthread_mutex_t lock; /* guards the rest */
    Error mishap;         /* the first of a member that was being closed */
    ArrayName name;
    int idles;
    Member *idle[MOST_IDLE_MEMBERS + 1]; /* the oldest first */
    Member member[];
};

MemberPool *member_pool_open(const Members *members, Error *error)
{
    MemberPool *pool =
        allocate(sizeof *pool + (size_t)members->paths->count * sizeof(Member), error);
    if (!pool)
        return NULL;
    pool->members = *members;
    pool->name = *members->name;
    pool->name.slice.items = 0;
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

ArrayName *member_pool_name(MemberPool *pool)
{
    return &pool->name;
}

Source *member_pool_inspect(MemberPool *pool, int number, Error *error)
{
    pool->name.label = pool->members.paths->items[number];
    snprintf(pool->name.path, sizeof pool->name.path, "%s", pool->name.label);
    return pool->members.open(&pool->name, error);
}

static Source *open_member(MemberPool *pool, int number, const Selection *wanted, Error *error)
{
    Source *source = member_pool_inspect(pool, number, error);
    if (!source)
        return NULL;
    source_allow_cache(source, pool->members.owner->cache_bytes / pool->members.most_idle);
    if (wanted) {
        pool->member[number].wanted = *wanted;
        source_decoder(source)->wanted = &pool->member[number].wanted;
    }
    /* A gzipped file can be read in any order only once it is copied. */
    if (file_check_unchanged(pool->members.paths->items[number], &pool->members.seen[number],
                             error) &&
        (!source->sequential || (source_spool(source, error) && source_finish(source, error))))
        return source;
    source_close(source);
    return NULL;
}

Source *member_pool_hold(MemberPool *pool, int number, const Selection *wanted, Error *error)
{
    Member *member = &pool->member[number];
    pthread_mutex_lock(&pool->lock);
    int kept = 0;
    for (int i = 0; i < pool->idles; i++)
        if (pool->idle[i] != member)
            pool->idle[kept++] = pool->idle[i];
    pool->idles = kept;
    if (!member->source)
        member->source = open_member(pool, number, wanted, error);
    Source *source = member->source;
    member->readers += source != NULL;
    pthread_mutex_unlock(&pool->lock);
    return source;
}

/* Whether the files have changed is for the pool's owner to check. */
static void finish_member(MemberPool *pool, Source *source)
{
    if (source && source->ops->finish && pool->mishap.kind == ERROR_NONE)
        source->ops->finish(source, &pool->mishap);
}

void member_pool_release(MemberPool *pool, int number)
{
    Member *member = &pool->member[number];
    pthread_mutex_lock(&pool->lock);
    pool->members.owner->chunks_decoded += source_count_decoded(member->source);
    if (--member->readers == 0)
        pool->idle[pool->idles++] = member;
    if (pool->idles > pool->members.most_idle) {
        finish_member(pool, pool->idle[0]->source);
        source_close(pool->idle[0]->source);
        pool->idle[0]->source = NULL;
        pool->idles--;
        for (int i = 0; i < pool->idles; i++)
            pool->idle[i] = pool->idle[i + 1];
    }
    pthread_mutex_unlock(&pool->lock);
}

bool member_pool_finish(MemberPool *pool, Error *error)
{
    for (int i = 0; i < pool->members.paths->count; i++)
        finish_member(pool, pool->member[i].source);
    return pool->mishap.kind == ERROR_NONE ||
           fail(error, pool->mishap.kind, "%s", pool->mishap.message);
}

void member_pool_close(MemberPool *pool)
{
    if (!pool)
        return;
    for (int i = 0; i < pool->members.paths->count; i++)
        source_close(pool->member[i].source);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
