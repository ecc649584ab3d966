/* The CRC-32 of bytes that threads read in any order, put together from those of the pieces. */
#ifndef FORMATS_NPZ_CHECKSUM_H
#define FORMATS_NPZ_CHECKSUM_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_SUMMED_SPANS = 256 };

typedef struct {
    int64_t begin, end;
    uint32_t checksum;
} SummedSpan;

/* Start with PTHREAD_MUTEX_INITIALIZER and zeros. */
typedef struct {
    pthread_mutex_t lock;
    int count;
    SummedSpan span[MOST_SUMMED_SPANS + 2]; /* in order, with gaps between them */
} PartialChecksum;

/* Takes in a piece, unless it overlaps what is there or would leave too many gaps. One that begins
 * a gap is always taken. Threads may call it at once. */
void partial_checksum_add(PartialChecksum *partial, const void *data, int64_t bytes,
                          int64_t offset);

/* What is summed from byte 0 on. Sets `next` to where the gap after it ends, at most `total`. */
SummedSpan partial_checksum_start(const PartialChecksum *partial, int64_t total, int64_t *next);

#endif
