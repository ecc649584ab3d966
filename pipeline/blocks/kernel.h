/* An operation whose result can be made block by block, each from a box of its inputs: a filter,
 * or a median along an axis. It names a routine and says which box a block needs. Tiles, halos,
 * memory, shards and the fusion of elementwise work on both sides follow from that. */
#ifndef PIPELINE_BLOCKS_KERNEL_H
#define PIPELINE_BLOCKS_KERNEL_H

#include "kernels/expression.h"
#include "kernels/routine.h"
#include "pipeline/plan/space.h"

enum { MAX_BLOCK_INPUTS = 2 };

/* The arrays of the routine's launch; the inputs come last, but for a carry. Each is dense and
 * starts at a multiple of READ_ALIGNMENT. The boxes are those in the whole result and inputs, also
 * in a shard. The routine may spoil its inputs. */
enum { BLOCK_OUTPUT, BLOCK_WORKSPACE, BLOCK_INPUT };

typedef struct {
    DType dtype;           /* in which the routine takes it */
    Reach reach[MAX_RANK]; /* along each of its axes */
    int order[MAX_RANK];   /* its axes as they are to lie, the slowest first */
} BlockInput;

typedef struct BlockKernel BlockKernel;

struct BlockKernel {
    const Routine *routine;
    BlockInput input[MAX_BLOCK_INPUTS];
    DType output;              /* in C order. Axes that no input follows are whole in every block */
    DType nominal;             /* as in Source */
    double host_seconds;       /* for each element of the result, on one core */
    int64_t granule[MAX_RANK]; /* blocks cost as if they were a multiple of this; or 0 */
    /* The bytes of BLOCK_WORKSPACE for a block of that size, from such a box of the first input.
     * They must not be more for a smaller one. May be NULL. */
    int64_t (*workspace)(const Routine *routine, const Shape *output, const Shape *input,
                         bool on_device);
    /* If set, what the routine gives is the program's input with this tag, and `output` only has
     * the size of an element. */
    Value (*produced)(const Routine *routine, Expression *expression, int tag);

    /* A bit for an axis of the result along which a block needs more than its own box of the
     * input, so that shards leave it whole; or 0. */
    uint32_t line_axis;
    /* For each line along that axis: what the routine keeps from one block for the next, in one
     * more array. Those blocks then run in turn. The array is left out if blocks hold whole lines.
     */
    int64_t carry_bytes;
    Shape block; /* unless its rank is 0, blocks have this size, as far as the result does */
};

#endif
