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

/* A device keeps factors of one byte as they are. The host's BLAS needs them widened. */
Kind gemm_device_panel(const GemmJob *job, GemmSums sums);

/* As in ProductWork. */
int gemm_term_bits(const GemmJob *job);

/* Whether the store needs the sums as integers, which a float --dtype would otherwise round. */
bool gemm_keeps_integers(const GemmJob *job, GemmSums sums);

/* Gives the type that the program stores, and its nominal type as in Source. */
bool gemm_build_store(Program *program, const GemmJob *job, GemmSums sums, DType *stored,
                      DType *nominal, Error *error);

#endif
