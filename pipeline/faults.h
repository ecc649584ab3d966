/* Explains a value that an engine could not compute or store. */
#ifndef PIPELINE_FAULTS_H
#define PIPELINE_FAULTS_H

#include "pipeline/plan.h"

/* Sets ERROR_DATA for the outcome's fault in the result's `box`. Returns false. */
bool fail_for_fault(const Plan *plan, const Box *box, const Outcome *outcome, Error *error);

#endif
