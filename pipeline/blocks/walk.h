/* The order of a BlockJob's blocks. If they hand a carry on along an axis, they come in bands: all
 * the lines whose carries are kept at once, from one end of that axis to the other. */
#ifndef PIPELINE_BLOCKS_WALK_H
#define PIPELINE_BLOCKS_WALK_H

#include "pipeline/plan/tiling.h"

typedef struct {
    Shape block;
    int axis; /* of the carry, or NO_AXIS */
    TileWalk bands, layers, blocks;
    int64_t done, band_start; /* counts of blocks */
    /* Of the latest block: */
    int64_t place; /* its number in its layer, and so that of its carry */
    int64_t after; /* how many blocks must have run before it */
} BlockWalk;

/* The largest band that has at most `most` blocks side by side, but at least one. It takes no more
 * of the axes before `axis` than gives `enough`. */
Shape block_band(const Shape *shape, const Shape *block, int axis, int64_t most, int64_t enough);

/* How many blocks lie side by side in a band. */
int64_t block_band_width(const Shape *band, const Shape *block, int axis);

BlockWalk block_walk(const Box *region, const Shape *band, const Shape *block, int axis);

/* False when no block is left. */
bool block_walk_next(BlockWalk *walk, Box *box);

#endif
