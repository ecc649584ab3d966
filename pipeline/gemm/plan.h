/* The plan for op(A) op(B), with the shapes of numpy.matmul, and the elementwise work around it. */
#ifndef PIPELINE_GEMM_PLAN_H
#define PIPELINE_GEMM_PLAN_H

#include "core/fill.h"
#include "pipeline/gemm/blocks.h"
#include "pipeline/pass/edge.h"
#include "pipeline/plan/plan.h"

typedef struct {
    Edge a, b;  /* may be the same */
    Edge store; /* its sources broadcast to the product's shape */
    SideType a_type, b_type;
    bool transpose_a, transpose_b;
    Precision precision;
    DType dtype; /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Fill fill;
    bool is_intermediate; /* its result goes to a temporary, so `dtype` only widens */

    /* For a shard. */
    int64_t whole_depth; /* of the job, which decides the type of the sums; 0 for its own */
    bool keeps_sums;     /* its result is the sums as they are held; the store has no sources */
} GemmJob;

/* Release it with free. The shapes are known, and fit together. Fills in the type, shape and
 * storage of `result`, and its `nominal` type as in Source. */
Plan *gemm_plan(const GemmJob *job, Result *result, DType *nominal, Demand *demand, Error *error);

typedef struct GemmSchedule GemmSchedule;

/* Its layout is known at once, and its blocks and pieces when the plan is arranged. */
const GemmSchedule *gemm_plan_schedule(const Plan *plan);

/* Holds from when the plan is next arranged. */
void gemm_plan_set_order(Plan *plan, BlockOrder order);

#endif
