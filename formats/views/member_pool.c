#include "formats/views/member_pool.h"

#include "core/sizes.h"
#include "formats/files/file_stamps.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct Member {
    TAILQ_ENTRY(Member) by_age; /* while it is idle */
    Source *source;             /* NULL while it is closed */
    int readers;
    Selection wanted;
    pthread_mutex_t copying; /* held while a sequential source is spooled; guards the next */
    bool is_spoilt;          /* that failed, as the pool's mishap says */
} Member;

struct MemberPool {
    Members members;

    pthread_mutex_t lock; /* guards the rest */
    Error mishap;         /* of a member that was being copied or closed */
    ArrayName name;
    int idles;
    TAILQ_HEAD(, Member) idle; /* the oldest first */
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
    TAILQ_INIT(&pool->idle);
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

ArrayName *member_pool_name(MemberPool *pool)
{
    return &pool->name;
}

Source *member_pool_inspect(MemberPool *pool, int number, Error *error)
{
    const Members *members = &pool->members;
    ArrayName *name = &pool->name;
    name->label = (members->labels ? members->labels : members->paths)->items[number];
    snprintf(name->path, sizeof name->path, "%s", members->paths->items[number]);
    if (members->datasets)
        snprintf(name->dataset, sizeof name->dataset, "%s", members->datasets->items[number]);
    return members->open(name, error);
}

/* Staying open may take half of the cache. */
static int64_t allowed_idle(const Members *members)
{
    return members->idle_bytes == 0
               ? members->most_idle
               : min64(members->most_idle,
                       FEWEST_IDLE_MEMBERS + members->owner->cache_bytes / 2 / members->idle_bytes);
}

static int64_t cache_of_each(const Members *members)
{
    int64_t idle = allowed_idle(members);
    return (members->owner->cache_bytes -
            max64(idle - FEWEST_IDLE_MEMBERS, 0) * members->idle_bytes) /
           idle;
}

static void leave_idle(MemberPool *pool, Member *member)
{
    TAILQ_REMOVE(&pool->idle, member, by_age);
    pool->idles--;
}

static Source *open_member(MemberPool *pool, int number, const Selection *wanted, Error *error)
{
    Source *source = member_pool_inspect(pool, number, error);
    if (!source)
        return NULL;
    source_allow_cache(source, cache_of_each(&pool->members));
    if (wanted) {
        pool->member[number].wanted = *wanted;
        source_decoder(source)->wanted = &pool->member[number].wanted;
    }
    pthread_mutex_init(&pool->member[number].copying, NULL);
    if (file_check_unchanged(pool->members.paths->items[number], &pool->members.seen[number],
                             error))
        return source;
    source_close(source);
    return NULL;
}

/* A compressed stream can be read in any order only once it is copied. That takes long, so it is
 * done outside the pool's lock, while other threads copy other members. */
static bool make_seekable(MemberPool *pool, Member *member, Error *error)
{
    pthread_mutex_lock(&member->copying);
    Source *source = member->source;
    bool was_spoilt = member->is_spoilt;
    if (!was_spoilt && source->sequential)
        member->is_spoilt = !source_spool(source, error) || !source_finish(source, error);
    bool is_ready = !member->is_spoilt;
    if (!is_ready) {
        pthread_mutex_lock(&pool->lock);
        if (was_spoilt)
            *error = pool->mishap;
        else
            pool->mishap = *error;
        pthread_mutex_unlock(&pool->lock);
    }
    pthread_mutex_unlock(&member->copying);
    return is_ready;
}

Source *member_pool_hold(MemberPool *pool, int number, const Selection *wanted, Error *error)
{
    Member *member = &pool->member[number];
    pthread_mutex_lock(&pool->lock);
    if (member->source && member->readers == 0)
        leave_idle(pool, member);
    if (!member->source)
        member->source = open_member(pool, number, wanted, error);
    Source *source = member->source;
    member->readers += source != NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!source || make_seekable(pool, member, error))
        return source;
    member_pool_release(pool, number);
    return NULL;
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
    if (--member->readers == 0) {
        TAILQ_INSERT_TAIL(&pool->idle, member, by_age);
        pool->idles++;
    }
    while (pool->idles > allowed_idle(&pool->members)) {
        Member *oldest = TAILQ_FIRST(&pool->idle);
        leave_idle(pool, oldest);
        finish_member(pool, oldest->source);
        source_close(oldest->source);
        oldest->source = NULL;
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
