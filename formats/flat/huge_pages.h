/* Allocates a span of a file on tmpfs in huge pages, from its start onwards, on whichever threads
 * ask. It stops for good when the kernel has no more to give; the rest is then the caller's task.
 */
#ifndef FORMATS_FLAT_HUGE_PAGES_H
#define FORMATS_FLAT_HUGE_PAGES_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

/* Older C libraries lack these, and older kernels refuse them. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

typedef struct {
    char *mapping;
    int64_t start, end;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t progressed;
    int64_t claimed;   /* steps before this one have been begun */
    int64_t allocated; /* steps before this one are done */
    uint64_t ahead;    /* bit n: step `allocated` + n is done */
    int takers;
    bool stopped;
} HugePages;

/* Maps the first `bytes` of a file for writing, shared, where huge pages fit it. NULL on failure.
 */
char *huge_pages_map(int fd, int64_t bytes);

/* Makes an empty span. */
void huge_pages_init(HugePages *pages);

/* Sets the span, before other threads use `pages`. The file must be `end` bytes long already, and
 * `mapping` come from huge_pages_map. */
void huge_pages_begin(HugePages *pages, char *mapping, int64_t start, int64_t end);

/* Allocates up to the file position `wanted`, or waits for those who do. Returns the position
 * reached, which is less only once it has stopped. Call it before writing anywhere in the span. */
int64_t huge_pages_reach(HugePages *pages, int64_t wanted);

/* The same for the whole span, on as many threads as are of use. */
int64_t huge_pages_reach_end(HugePages *pages);

/* Makes every call to huge_pages_reach return soon. */
void huge_pages_stop(HugePages *pages);

void huge_pages_free(HugePages *pages);

#endif
