/* The plan that runs one program over the broadcast of its inputs, storing or summing the results.
 */
#ifndef PIPELINE_ELEMENTWISE_H
#define PIPELINE_ELEMENTWISE_H

#include "pipeline/plan.h"

typedef struct {
    const Program *program;
    Source *const *input; /* one for each of the program's inputs, and distinct */
    DType dtype;          /* of what the program stores */
    ExactSum *sum;        /* or where it sums */
} ElementwiseJob;

/* Spools any stream that cannot be read in order. Fails with ERROR_DATA if the shapes differ in a
 * way that broadcasting does not allow; for a sum, in any way. */
Plan *elementwise_plan(const ElementwiseJob *job, Error *error);

#endif
