/* Chooses blocks of a matrix product that are one tile each, for the host's threads. */
#ifndef PIPELINE_GEMM_TILE_BLOCKS_H
#define PIPELINE_GEMM_TILE_BLOCKS_H

#include "pipeline/gemm/blocks.h"

/* With fewer tiles, some threads would be idle for much of the time. */
enum { FEWEST_TILES_SIDE_BY_SIDE = 32 };

typedef struct {
    int64_t target, limit;  /* bytes of what a tile owns */
    int64_t shortest_write; /* elements, where blocks cut the result's rows */
    bool are_preferred;     /* such tiles, even if they must be narrow, or compute both triangles */
} TileBytes;

/* Cuts one axis of a long product into many blocks, each small enough to be one tile
 * that one thread reads and multiplies. Every file is read once. False if no axis allows that. */
bool choose_tile_blocks(const BlockProblem *problem, TileBytes bytes, Blocks *blocks);

/* One block, whose panels and sums are all the tile's own, as for a stack of small matrices. */
Blocks whole_tile_block(const BlockProblem *problem);

#endif
