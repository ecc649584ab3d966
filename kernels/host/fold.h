/* Folds blocks of values into states on the host, and merges states. */
#ifndef KERNELS_HOST_FOLD_H
#define KERNELS_HOST_FOLD_H

#include "core/strided.h"
#include "kernels/host/loops.h"
#include "kernels/host/narrowing.h"
#include "kernels/work.h"

/* Rows too short to fill a vector unit are dealt out over up to this many states. */
enum { FOLD_LANES = 256, FOLD_LANE_BYTES = FOLD_LANES * MOST_FOLD_WORDS * sizeof(u64) };

_Static_assert(FOLD_LANE_BYTES >= 2 * MAX_LANE_BLOCK, "a narrow sum needs lanes for a block");

/* The working memory for all of a program's outputs. */
int64_t fold_lane_bytes(const Program *program);

typedef struct {
    const Loops *loops;
    const Output *output;
    FoldExtents extents;
    char *states; /* zeros at first, unless it goes in strips */
    char *lanes;  /* FOLD_LANE_BYTES, kept from one block to the next */
    /* Rows are longer than blocks. Each block then lies within a row, and is followed by the one
     * below it, so that a strip's states stay in the cache. */
    bool in_strips;
    const NarrowFold *narrow; /* NULL unless it has a method; the lanes must then start as zeros */
    const Strided *positions; /* the strides of that fold's position, or NULL; see program_for */
    int64_t first_position;
} Folding;

/* The best length for blocks, up to `most`. */
int64_t fold_block_length(FoldExtents extents, int64_t most);

/* Takes in the launch's elements from `position` on. Each state's must come in order. */
void fold_block(const Folding *folding, int64_t position, int count, Block a, Block b);

/* Sets `count` states to zeros, from number `first` on. */
void fold_clear(const Folding *folding, int64_t first, int64_t count);

/* What fold_block does for a narrow fold. */
void fold_narrow_block(const Folding *folding, int64_t position, int count, Block a);

/* Merges `count` states of `others` into those of `states`. */
void fold_merge(const Loops *loops, const Output *output, void *states, const void *others,
                int64_t count);

#endif
