/* A shard of a matrix product: a block of the result, or its sums over a part of the depth. */
#ifndef PIPELINE_SHARD_GEMM_SHARE_H
#define PIPELINE_SHARD_GEMM_SHARE_H

#include "pipeline/gemm/plan.h"
#include "pipeline/shard/share.h"

Share *gemm_share_open(const GemmJob *job, const Result *result, const OutputOptions *output,
                       Error *error);

#endif
