/* Reductions of complex numbers, made of the real ones on their parts. */
#ifndef KERNELS_COMPLEX_REDUCTION_H
#define KERNELS_COMPLEX_REDUCTION_H

#include "kernels/reduction.h"

/* As reduction_fold, if an argument is complex. */
ReductionState complex_fold(Expression *expression, ReductionRule rule, const Value *argument,
                            int64_t length, bool whole, int position_tag);

/* As reduction_finish, if there is an output for the imaginary parts. */
Value complex_finish(Expression *expression, const ReductionState *state, const Program *folding,
                     const void *states, int64_t length);

#endif
