/* The filters' inner loops on the host. Each makes a run of results, from windows that start at
 * consecutive elements. */
#ifndef KERNELS_FILTER_LOOPS_H
#define KERNELS_FILTER_LOOPS_H

#include "kernels/filter/routine.h"

/* A run is a multiple of so many bytes. Loops may read as much beyond its last window. */
enum { RUN_BYTES = 256 };
/* How far apart the columns of a square's median may be. */
enum { MOST_COLUMN_BYTES = 32 };

typedef struct {
    int64_t count;
    const int64_t *offset; /* of each from the window's start, in elements */
    const void *weight;
    int64_t rank;
    const Network *network;
    const Overlap *overlap;
    const void *twiddles, *spectrum;
    void *scratch;
} Taps;

typedef void RunLoop(void *results, const void *windows, int64_t count, const Taps *taps);

typedef struct FilterLoops {
    RunLoop *combine; /* the sum of floats, or the greatest of keys */

    RunLoop *weigh;
    /* Reads a whole pair of stretches, and writes whole groups. Its scratch holds as much as two
     * stretches and a run. */
    RunLoop *overlap_save;
    void (*divide)(void *sums, int64_t count, int64_t divisor);

    /* Both in place. The first returns whether it has met a NaN. */
    bool (*encode)(void *elements, int64_t count, Coding coding);
    void (*decode)(void *keys, int64_t count, Coding coding);
    RunLoop *by_network, *bisect;
    RunLoop *slide; /* for evenly spaced taps, whose keys the scratch must hold */
    RunLoop *median_3x3, *median_5x5;
    RunLoop *mark_nans; /* changes only the results whose windows hold one */
} FilterLoops;

/* First those for keys of 1, 2, 4 and 8 bytes. */
enum { LOOPS_OF_FLOAT32 = 4, LOOPS_OF_FLOAT64, FILTER_LOOP_TYPES };

extern const FilterLoops PORTABLE_FILTER_LOOPS[FILTER_LOOP_TYPES],
    AVX2_FILTER_LOOPS[FILTER_LOOP_TYPES], AVX512_FILTER_LOOPS[FILTER_LOOP_TYPES];

#endif
