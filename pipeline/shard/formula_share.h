/* A shard of a formula: the same formula over windows on its operands. */
#ifndef PIPELINE_SHARD_FORMULA_SHARE_H
#define PIPELINE_SHARD_FORMULA_SHARE_H

#include "pipeline/pass/evaluation.h"
#include "pipeline/shard/share.h"

/* `whole` is the job's evaluation, and gives `result`. As StageOps.share. */
Share *formula_share_open(const FormulaJob *job, const Evaluation *whole, const Result *result,
                          const OutputOptions *output, Culprits *culprits, Error *error);

#endif
