/* Runs a plan with everything that the common options ask for around it. */
#ifndef CMD_RUN_H
#define CMD_RUN_H

#include "cmd/options.h"
#include "pipeline/plan.h"

/* For a plan that sums: what the output will be, and how to write it once the sum is known. */
typedef struct {
    Result result;
    bool (*write)(const ExactSum *sum, Sink *sink, const void *context, Error *error);
    const void *context;
} SumOutput;

/* Frees `plan`; if that is NULL, fails with `error` as it stands. `sum` is NULL unless it sums. */
bool run_plan(Plan *plan, const SumOutput *sum, const Options *options, Error *error);

#endif
