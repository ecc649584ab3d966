/* Finishes reductions from the states that shards exported. */
#ifndef PIPELINE_PASS_STATE_IMPORT_H
#define PIPELINE_PASS_STATE_IMPORT_H

#include "formats/parts/parts.h"
#include "pipeline/pass/carry.h"
#include "pipeline/plan/part_states.h"

/* Finds which of the formula's reductions the parts hold. */
bool import_open(StateImport *state_import, const Parts *parts, const Formula *formula,
                 Error *error);

/* Runs a pass whose states are imported, in place of a plan. `array` is as in CarryJob. Whatever
 * the result, close `carry`; if all is well, finish it first. */
bool import_run(Context *context, PassCode *code, Source *const *array, Carry **carry,
                Error *error);

/* Sets `total` to the sum of the parts' states for a band, as planes of words. `spare` is as large.
 */
bool import_add_up(const PartStates *held, const Box *band, const Output *output, void *total,
                   void *spare, Error *error);

#endif
