/* The type in which a product is summed, and the program that makes the result of those sums. */
#ifndef PIPELINE_GEMM_SUMS_H
#define PIPELINE_GEMM_SUMS_H

#include "kernels/expression.h"
#include "pipeline/gemm/plan.h"

/* How the products are summed. */
typedef struct {
    Kind panel; /* of the factors */
    Kind kind;  /* of each part, if they are complex */
    DType dtype;
} GemmSums;

GemmSums gemm_sums(const GemmJob *job, int64_t depth);

/* False for an alpha or beta that is left out of the arithmetic. */
bool gemm_scales(Number factor);

/* Ends `emit`, whose inputs are the sums and then any addend. Returns the type that it stores. */
DType gemm_store_result(Expression *emit, const GemmJob *job, GemmSums sums);

#endif
