/* A shard of a formula: the same formula over windows on its operands. */
#ifndef PIPELINE_SHARD_FORMULA_SHARE_H
#define PIPELINE_SHARD_FORMULA_SHARE_H

#include "pipeline/pass/evaluation.h"
#include "pipeline/shard/share.h"

/* The reductions of all the data that a formula needs before it can go on. */
typedef struct {
    uint32_t reductions;
    DType dtype[MAX_REDUCTIONS];
} Culprits;

/* `text` is that of the job's root. If there are `culprits`, sets them and fails with ERROR_USAGE.
 */
Share *formula_share_open(const FormulaJob *job, const char *text, const OutputOptions *output,
                          const Settings *settings, Culprits *culprits, Error *error);

#endif
