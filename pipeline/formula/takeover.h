/* Finishes reductions from the states that shards handed over. */
#ifndef PIPELINE_FORMULA_TAKEOVER_H
#define PIPELINE_FORMULA_TAKEOVER_H

#include "formats/parts.h"
#include "pipeline/formula/carry.h"

/* Finds which of the formula's reductions the parts hold. */
bool takeover_open(Takeover *takeover, const Parts *parts, const Formula *formula, Error *error);

/* Runs a pass that is taken over, in place of a plan. `array` is as in CarryJob. Whatever the
 * result, close `carry`; if all is well, finish it first. */
bool takeover_run(Context *context, PassCode *code, Source *const *array, Carry **carry,
                  Error *error);

#endif
