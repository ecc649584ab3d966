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

#endif
