/* A shard of a formula: the same formula over windows on its operands. */
#ifndef PIPELINE_SHARD_FORMULA_SHARE_H
#define PIPELINE_SHARD_FORMULA_SHARE_H

#include "pipeline/formula/evaluation.h"
#include "pipeline/shard/share.h"

/* `text` is that of the job's root. If the job cannot be cut since it needs a reduction over all
 * the data first, fails with ERROR_USAGE and sets `culprit` to that term. */
Share *formula_share_open(const FormulaJob *job, const char *text, const OutputOptions *output,
                          const Settings *settings, int *culprit, Error *error);

#endif
