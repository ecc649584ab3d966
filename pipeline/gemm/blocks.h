/* Chooses the blocks of a matrix product that stay in the engine's memory. */
#ifndef PIPELINE_GEMM_BLOCKS_H
#define PIPELINE_GEMM_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t stored_size;              /* bytes of an element in its file */
    bool along_depth;                 /* the summed axis is the faster one there */
    bool is_stream;                   /* it must be read once, in order */
    int64_t chunk_lines, chunk_depth; /* 0 if it has no chunks */
} BlockSide;

typedef enum { BLOCKS_IN_ANY_ORDER, BLOCKS_BY_ROWS, BLOCKS_BY_COLUMNS } BlockOrder;

/* Every extent is at least 1. */
typedef struct {
    int64_t rows, columns, depth;
    BlockSide left, right;
    bool symmetric;       /* both sides are one array, and can share a panel */
    bool output_in_order; /* the result, or its addend, is a stream */
    int64_t output_chunk_rows, output_chunk_columns; /* 0 if it has no chunks */
    int64_t element_size;                            /* in a panel */
    int64_t sum_size;
    int64_t memory;
    int64_t largest_buffer;
    int64_t spare_host; /* can keep a whole matrix, as stored, between passes */
    int64_t
        wanted_blocks;  /* of the result, so that devices can share them; 0 or 1 if any will do */
    bool doubles_right; /* its elements take twice element_size */
    BlockOrder order;
    /* For a search, which needs the whole depth: what it keeps for each line of the side that the
     * order goes by. Else 0. */
    int64_t query_bytes;
} BlockProblem;

/* The result is done block by block, the depth innermost. A panel is read again only when the
 * next product needs another part of its matrix. */
typedef struct {
    int64_t rows, columns, depth;
    bool columns_outermost;
    bool shares_panel;
    int64_t left_passes, right_passes; /* how often each matrix goes to the engine */
    bool keeps_left, keeps_right;      /* only the first of those reads its file */
    int64_t bytes;                     /* of the two panels and the result's block */
    bool rereads;                      /* some file, or the chunks that blocks share */
    /* Which of those three each tile has for itself, so that threads can multiply side by side. The
     * others are resident, as all are if none is set. */
    bool owns_left, owns_right, owns_sums;
} Blocks;

static inline bool blocks_side_by_side(const Blocks *blocks)
{
    return blocks->owns_left || blocks->owns_right;
}

/* Of B's panel, in which a complex column may be two. */
int64_t blocks_right_lines(const BlockProblem *problem, const Blocks *blocks);

/* Fills in what follows from the blocks' sizes and order, and returns the bytes read from files. */
double blocks_complete(const BlockProblem *problem, Blocks *blocks);

/* Whether complete blocks fit the memory, and take the streams in order. */
bool blocks_are_feasible(const BlockProblem *problem, const Blocks *blocks);

/* Reads the fewest bytes that blocks of a useful size allow, counting a chunk whole for each block
 * that cuts it; but first comes as near to `wanted_blocks` as that size allows. False if none fit,
 * or none read the streams in order. */
bool choose_blocks(const BlockProblem *problem, Blocks *blocks);

/* Whether blocks in the output's order would take much longer than free ones and a copy of the
 * result, whose elements take `result_size` bytes, through a temporary. */
bool output_order_is_dear(const BlockProblem *problem, int64_t result_size);

#endif
