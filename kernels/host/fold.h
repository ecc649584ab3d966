/* Folds blocks of values into states on the host, and merges states. */
#ifndef KERNELS_HOST_FOLD_H
#define KERNELS_HOST_FOLD_H

#include "kernels/host/loops.h"
#include "kernels/work.h"

/* Rows too short to fill a vector unit are dealt out over up to this many states. */
enum { FOLD_LANES = 256, FOLD_LANE_BYTES = FOLD_LANES * MOST_FOLD_WORDS * sizeof(u64) };

/* The working memory for all of a program's outputs. */
int64_t fold_lane_bytes(const Program *program);

typedef struct {
    const Loops *loops;
    const Output *output;
    FoldExtents extents;
    char *states; /* zeros at first */
    char *lanes;  /* FOLD_LANE_BYTES, kept from one block to the next */
} Folding;

/* Takes in the launch's elements from `position` on. The blocks must come in order. */
void fold_block(const Folding *folding, int64_t position, int count, Block a, Block b);

/* Merges `count` states of `others` into those of `states`. */
void fold_merge(const Loops *loops, const Output *output, void *states, const void *others,
                int64_t count);

#endif
