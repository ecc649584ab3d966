/* The plan for a BlockKernel. Each tile loads its inputs, runs the routine and stores a block. */
#ifndef PIPELINE_BLOCKS_PLAN_H
#define PIPELINE_BLOCKS_PLAN_H

#include "pipeline/blocks/kernel.h"
#include "pipeline/pass/edge.h"
#include "pipeline/plan/plan.h"

typedef struct {
    const char *name; /* of the operation, for messages */
    BlockKernel kernel;
    int inputs;
    Edge load[MAX_BLOCK_INPUTS];
    Shape input_shape[MAX_BLOCK_INPUTS];
    Edge store;
    Shape shape;
    Box region;                 /* of the result: what is to be made */
    Box held[MAX_BLOCK_INPUTS]; /* of each input: what its sources have */
    DType dtype;                /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Fill fill;
    bool is_intermediate;
    bool is_difference; /* what the routine gives; as in Source */
} BlockJob;

/* Borrows the job. Release it with free. Fills in the type, shape and storage of `result`. Spools
 * the streams that no blocks could read once and in order. */
Plan *block_plan(const BlockJob *job, Result *result, DType *nominal, Demand *demand, Error *error);

/* A bit for each axis of the result that no input follows. */
uint32_t block_whole_axes(const BlockJob *job);

/* BlockKernel.line_axis as a number, or NO_AXIS. */
int block_line_axis(const BlockJob *job);

/* The size of the largest box of an input that a block of this size needs. */
Shape block_input_size(const BlockJob *job, int input, const Shape *block);

/* From the result's axes to a source's stored ones, as far as the first follow the second. */
IndexMap block_source_map(const BlockJob *job, int input, const Source *source);

#endif
