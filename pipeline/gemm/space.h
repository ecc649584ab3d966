/* A product's space: the axes of its stack, then its rows, columns and depth. A part of it is a
 * block of the result, or the sums over some of the depth. */
#ifndef PIPELINE_GEMM_SPACE_H
#define PIPELINE_GEMM_SPACE_H

#include "formats/parts/part.h"
#include "pipeline/gemm/plan.h"
#include "pipeline/graph/cutting.h"

void gemm_describe(const GemmJob *job, Space *space);

CutEffect gemm_cut_effect(const GemmJob *job, uint32_t axes);

/* Changes the job as CuttingOps.narrow does a stage. If it is to store states, `sums` gets the
 * array for them. */
void gemm_narrow(GemmJob *job, const Narrowing *narrowing, PartArray *sums);

#endif
