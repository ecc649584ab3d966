/* tmpfs hands out a file's pages one at a time, under locks that hold all its writers together to
 * a few GB/s, and it gives huge ones unasked only if it was mounted so. MADV_COLLAPSE (Linux 6.1)
 * turns any stretch that has one page into a huge page. That is done here before any data is
 * written to the stretch, so that the kernel never moves data while a writer adds to it. */
#include "formats/flat/huge_pages.h"

#include "core/io.h"
#include "core/sizes.h"
#include "core/thread.h"

#include <errno.h>
#include <unistd.h>

/* A step is resident while it is being taken. */
#define STEP HUGE_PAGE
#define BYTES_PER_HELPER (16 * MIB)

enum { MOST_HELPERS = 3, MOST_AHEAD = 64 /* the bits of `ahead` */ };

char *huge_pages_map(int fd, int64_t bytes)
{
    int64_t length = round_up(bytes, sysconf(_SC_PAGESIZE));
    char *room = mmap(NULL, (size_t)(length + HUGE_PAGE), PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    int64_t skipped = HUGE_PAGE - (int64_t)((uintptr_t)room % HUGE_PAGE);
    char *mapping =
        mmap(room + skipped, (size_t)length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    if (mapping == MAP_FAILED) {
        munmap(room, (size_t)(length + HUGE_PAGE));
        return NULL;
    }
    munmap(room, (size_t)skipped);
    if (skipped < HUGE_PAGE)
        munmap(mapping + length, (size_t)(HUGE_PAGE - skipped));
    return mapping;
}

void huge_pages_init(HugePages *pages)
{
    *pages = (HugePages){0};
    pthread_mutex_init(&pages->lock, NULL);
    pthread_cond_init(&pages->progressed, NULL);
}

void huge_pages_begin(HugePages *pages, char *mapping, int64_t start, int64_t end)
{
    pages->mapping = mapping;
    pages->start = start;
    pages->end = end;
    pages->claimed = pages->allocated = start / STEP;
}

static int64_t position_of(const HugePages *pages, int64_t step)
{
    return clamp64(step * STEP, pages->start, pages->end);
}

/* False if it is of no use to ask again. The ends of the span may share a huge page's stretch with
 * other data, and are left alone. */
static bool collapse(char *mapping, int64_t start, int64_t end)
{
    start = round_up(start, HUGE_PAGE);
    end -= end % HUGE_PAGE;
    for (int64_t at = start; at < end; at += HUGE_PAGE)
        if (!advise_mapping(mapping, at, at + 1, MADV_POPULATE_WRITE))
            return false;
    return start >= end || advise_mapping(mapping, start, end, MADV_COLLAPSE) || errno == EAGAIN;
}

/* Call it with the lock held. */
static void take_step(HugePages *pages)
{
    int64_t step = pages->claimed++;
    pages->takers++;
    pthread_mutex_unlock(&pages->lock);

    int64_t start = position_of(pages, step);
    int64_t end = position_of(pages, step + 1);
    bool taken = collapse(pages->mapping, start, end);
    /* This fills in small pages wherever there is no huge one. */
    taken = taken && advise_mapping(pages->mapping, start, end, MADV_POPULATE_WRITE);
    advise_mapping(pages->mapping, start, end, MADV_DONTNEED);

    pthread_mutex_lock(&pages->lock);
    pages->takers--;
    pages->stopped |= !taken;
    pages->ahead |= (uint64_t)taken << (step - pages->allocated);
    for (; pages->ahead & 1; pages->ahead >>= 1)
        pages->allocated++;
    pthread_cond_broadcast(&pages->progressed);
}

static bool may_take(const HugePages *pages)
{
    return !pages->stopped && pages->claimed - pages->allocated < MOST_AHEAD &&
           pages->claimed * STEP < pages->end;
}

int64_t huge_pages_reach(HugePages *pages, int64_t wanted)
{
    pthread_mutex_lock(&pages->lock);
    while (position_of(pages, pages->allocated) < wanted &&
           (may_take(pages) || pages->takers > 0)) {
        if (may_take(pages))
            take_step(pages);
        else
            pthread_cond_wait(&pages->progressed, &pages->lock);
    }
    int64_t reached = position_of(pages, pages->allocated);
    pthread_mutex_unlock(&pages->lock);
    return reached;
}

static void *help_to_end(void *argument)
{
    HugePages *pages = argument;
    huge_pages_reach(pages, pages->end);
    return NULL;
}

int64_t huge_pages_reach_end(HugePages *pages)
{
    pthread_t helper[MOST_HELPERS];
    int64_t wanted = min64((pages->end - pages->start) / BYTES_PER_HELPER, MOST_HELPERS);
    int helpers = 0;
    while (helpers < wanted && thread_start(&helper[helpers], help_to_end, pages))
        helpers++;
    int64_t reached = huge_pages_reach(pages, pages->end);
    while (helpers > 0)
        pthread_join(helper[--helpers], NULL);
    return reached;
}

void huge_pages_stop(HugePages *pages)
{
    pthread_mutex_lock(&pages->lock);
    pages->stopped = true;
    pthread_mutex_unlock(&pages->lock);
}

void huge_pages_free(HugePages *pages)
{
    pthread_cond_destroy(&pages->progressed);
    pthread_mutex_destroy(&pages->lock);
}
