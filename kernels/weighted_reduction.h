/* The halves of reduction.h for a mean, variance or deviation with weights. */
#ifndef KERNELS_WEIGHTED_REDUCTION_H
#define KERNELS_WEIGHTED_REDUCTION_H

#include "kernels/reduction.h"

ReductionState weighted_fold(Expression *expression, ReductionRule rule, const Value *argument,
                             int64_t length, bool whole);

/* A variance is finished as one without weights is. */
Value weighted_mean_finish(Expression *expression, const ReductionState *state,
                           const Program *folding, const void *states, int64_t length);

#endif
