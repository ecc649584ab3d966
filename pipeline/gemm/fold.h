/* Runs a pass that only carries reductions on the pieces of a product, so that the product is never
 * stored. The step that emits a piece also folds it, and the host merges the states in the
 * schedule's order. */
#ifndef PIPELINE_GEMM_FOLD_H
#define PIPELINE_GEMM_FOLD_H

#include "pipeline/pass/pass_plan.h"
#include "pipeline/run/job.h"

/* Whether the pass can follow the blocks of a plan from gemm_plan, with `carried_bytes` for its
 * states. The pass must have no local groups, and read no stream. */
bool gemm_can_fold(const Plan *product, const Pass *pass, int64_t carried_bytes);

/* In place of job_run for a pass that has been opened. `result` is the source among its inputs that
 * stands for the product; that is not read. */
bool gemm_fold(Job *job, Plan *product, const Source *result, PassPlan *pass, Error *error);

#endif
