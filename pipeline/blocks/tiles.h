/* Chooses the size of a BlockJob's blocks, and where their arrays lie. */
#ifndef PIPELINE_BLOCKS_TILES_H
#define PIPELINE_BLOCKS_TILES_H

#include "pipeline/blocks/plan.h"

typedef struct {
    Shape block;
    /* Given: whether each input, and the result, needs a program to move it. */
    bool loads[MAX_BLOCK_INPUTS], stores;
    /* In BUFFER_SCRATCH. */
    int64_t input[MAX_BLOCK_INPUTS], output, workspace, scratch_bytes;
    int64_t carry_bytes; /* of a block; 0 if none is handed on */
    RingSize slot;
} BlockTiles;

/* Fills in the rest of `tiles`, or sets the plan's wants_seekable_sink. Fails with
 * ERROR_UNAVAILABLE if the smallest block does not fit. */
bool block_choose_tiles(BlockTiles *tiles, const BlockJob *job, Plan *plan, const Sink *sink,
                        const Budget *budget, Error *error);

#endif
