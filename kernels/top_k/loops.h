/* The host's search for elements that may beat a threshold, which nearly all fail to do. */
#ifndef KERNELS_TOP_K_LOOPS_H
#define KERNELS_TOP_K_LOOPS_H

#include "kernels/top_k/ranking.h"

enum { MOST_LANES = 64 };

/* Part of some lines that lie side by side: element `step` of line `lane` is
 * data[step * stride + lane]. */
typedef struct {
    const void *data;
    int64_t stride;
    int lanes;
    BitRange wanted[MOST_LANES];
} Strip;

/* Returns the first step from `step` on at which an element is in its lane's range, and sets a bit
 * of `hits` for each such lane. If there is none before `end` it returns that, with no bit set.
 * `step` is less than `end`. */
typedef int64_t StripSearch(const Strip *strip, int64_t step, int64_t end, u64 *hits);

/* The fastest on this machine for elements of that many bytes. */
StripSearch *strip_search(int element_size);

/* For elements of 1, 2, 4 and 8 bytes. */
extern StripSearch *const PORTABLE_STRIP_SEARCHES[], *const AVX2_STRIP_SEARCHES[];

#endif
