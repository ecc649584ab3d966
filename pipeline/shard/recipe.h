/* Writes a fused formula back as text, for the merge to parse. */
#ifndef PIPELINE_SHARD_RECIPE_H
#define PIPELINE_SHARD_RECIPE_H

#include "pipeline/pass/evaluation.h"
#include "pipeline/shard/share.h"

/* Sets the share's recipe, with a statement for each term. `stored` has a bit for each operand
 * whose elements the first part holds. `text` must live as long as the share. */
bool recipe_write(Share *share, const FormulaJob *job, uint32_t stored, Text *text, Error *error);

#endif
