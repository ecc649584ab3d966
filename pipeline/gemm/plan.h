/* The plan for alpha op(A) op(B) + beta C, with the shapes of numpy.matmul. */
#ifndef PIPELINE_GEMM_PLAN_H
#define PIPELINE_GEMM_PLAN_H

#include "core/fill.h"
#include "pipeline/plan/plan.h"

typedef struct {
    Source *a, *b; /* may be the same */
    Source *c;     /* NULL if nothing is added; broadcast to the result */
    bool transpose_a, transpose_b;
    Number alpha, beta;
    Precision precision;
    DType dtype; /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Fill fill;

    /* For a shard. */
    int64_t whole_depth;   /* of the job, which decides the type of the sums; 0 for its own */
    const int64_t *origin; /* of its result in the whole one, for messages; or NULL */
    bool keeps_sums;       /* its result is the sums as they are held, without alpha */
} GemmJob;

/* Release it with free. The shapes are known, and fit together. Fills in the type, shape and
 * storage of `result`. */
Plan *gemm_plan(const GemmJob *job, Result *result, Demand *demand, Error *error);

#endif
