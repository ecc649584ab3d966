/* The inner loops of the host's search. They compare a group of queries, one to a lane, with a
 * batch of entries, one to a row. */
#ifndef KERNELS_SEARCH_LOOPS_H
#define KERNELS_SEARCH_LOOPS_H

#include "kernels/search/scoring.h"

enum { GROUP_QUERIES = 16, BATCH_ENTRIES = 32 };

typedef struct {
    f32 lane[GROUP_QUERIES];
} GroupRow;

/* Two neighbours in a packed line. */
typedef struct {
    int16_t value[2];
} PackedPair;

/* The pairs of a group lie side by side, and those of a batch end to end. */
typedef struct {
    PackedPair *pairs;
    f32 *norms;
} PackedLines;

typedef struct {
    /* Scales a line to one length and rounds it, into pairs that lie `pitch` apart. Returns its
     * norm, or NaN if no margin holds for it. */
    f32 (*pack)(PackedPair *packed, int64_t pitch, const f32 *line, int64_t stride, int64_t depth);
    /* Bounds each exact sum of a batch: from above if `sense` is 1, and from below if it is -1. */
    void (*bound_sums)(GroupRow *bounds, PackedLines group, PackedLines batch, int64_t depth,
                       int sense);
    /* `group` has a row for each step in depth. */
    GroupRow (*exact_sums)(const GroupRow *group, const f32 *entry, int64_t stride, int64_t depth);
    /* Fills each row of a batch with one of the values, and those beyond `count` with the last. */
    void (*spread)(GroupRow *rows, const f32 *values, int count);
    /* Makes each value of a batch NaN unless its factor is positive. */
    void (*need_positive)(GroupRow *values, const GroupRow *factors);
    /* Moves `row` on to the first with scores that may beat their lanes' `worst`, and returns a bit
     * for each such lane; or 0 at `end`. */
    u32 (*next_marks)(const GroupRow *scores, int *row, int end, const GroupRow *worst,
                      bool smallest_is_best);
} SearchLoops;

/* All zeros on another processor. */
extern const SearchLoops AVX2_SEARCH_LOOPS;

#endif
