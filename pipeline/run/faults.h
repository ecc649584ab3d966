/* Explains a value that could not be computed or stored. */
#ifndef PIPELINE_RUN_FAULTS_H
#define PIPELINE_RUN_FAULTS_H

#include "pipeline/plan/plan.h"

typedef struct {
    uint32_t kind;
    const Program *program;
    const Plan *plan; /* for the names of its sources; may be NULL */
    const Box *box;   /* may be NULL */
    int64_t position; /* in the box */
} Fault;

/* Sets ERROR_DATA, and returns false. */
bool fail_for_fault(const Fault *fault, Error *error);
/* The same for the fault that an engine has met in a plan's tile. */
bool fail_for_outcome(const Plan *plan, const Tile *tile, const Outcome *outcome, Error *error);

#endif
