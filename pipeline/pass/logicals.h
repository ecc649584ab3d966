/* MATLAB's logicals count as uint8 in arithmetic, but ~ turns 0 into 1. So a formula keeps track of
 * the terms that are still logical. */
#ifndef PIPELINE_PASS_LOGICALS_H
#define PIPELINE_PASS_LOGICALS_H

#include "pipeline/pass/shapes.h"

/* `value` and `is_logical` are by term, and known for its arguments; `value` for the term too. */
bool term_is_logical(const Shapes *shapes, int term, const Value *value, const bool *is_logical);

#endif
