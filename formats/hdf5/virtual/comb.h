/* What a regular hyperslab selects along one axis, and how two such selections correspond. */
#ifndef FORMATS_HDF5_COMB_H
#define FORMATS_HDF5_COMB_H

#include "formats/metadata/metadata.h"

/* `length` indexes from `start` on, in blocks that begin `stride` apart; the last may be short.
 * A position counts those indexes. Evenly spaced ones always have a block of 1. */
typedef struct {
    int64_t start, stride, block, length;
} Comb;

/* `stride` is at least `block`, which is positive. */
Comb comb_of(int64_t start, int64_t stride, int64_t block, int64_t length);

int64_t comb_index(const Comb *comb, int64_t position);

/* How many of its indexes are less than `index`. */
int64_t comb_count_before(const Comb *comb, int64_t index);

/* Evenly spaced indexes that include those at the positions from `first` to before `end`. */
Stretch comb_cover(const Comb *comb, int64_t first, int64_t end);

/* Adds the indexes of `next`, if they are one block that continues it. Neither is empty. */
bool comb_extend(Comb *comb, const Comb *next);

/* False if they may have an index in common. Neither is empty. */
bool combs_are_apart(const Comb *a, const Comb *b);

/* Pairs the wanted indexes of one comb with those at the same positions of another. */
typedef struct {
    Stretch place; /* counted in the wanted indexes */
    Stretch from;  /* equally many indexes of the other comb */

    /* The rest is the walk's own. */
    const Comb *to_comb, *from_comb;
    Stretch wanted;
    int64_t position, end;
    int64_t period, period_end; /* 0 if it goes block by block */
} CombWalk;

/* Borrows the combs, which are equally long. `wanted` rises, and is not empty. */
CombWalk comb_walk(const Comb *to, const Comb *from, Stretch wanted);

/* Sets `place` and `from` to the next pairs that are evenly spaced; false if none is left. */
bool comb_walk_next(CombWalk *walk);

#endif
