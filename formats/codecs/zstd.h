/* At its usual level zstd looks for repeats in two tables. On noisy numbers one table often does as
 * well in two thirds of the time, but on others it loses a fifth, and a sample does not tell which.
 * So now and then a chunk is compressed both ways, and decides for some that follow. */
#ifndef FORMATS_CODECS_ZSTD_H
#define FORMATS_CODECS_ZSTD_H

#include <stdatomic.h>

enum { ZSTD_SIZE_CLASSES = 32 };

/* Give one, all zeros, as the context of ZSTD_CODEC. What a chunk is encoded to then depends on the
 * order in which threads come. */
typedef struct {
    atomic_int paused; /* chunks that go the usual way before the next trial */
    /* Chunks that may go the quick way. A trial speaks only for those that shrink about as much. */
    atomic_int allowed[ZSTD_SIZE_CLASSES];
} ZstdTrials;

#endif
