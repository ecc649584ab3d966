/* The second half of a reduction: the arithmetic that finishes its states into results. */
#ifndef KERNELS_REDUCTION_FINISH_H
#define KERNELS_REDUCTION_FINISH_H

#include "kernels/reduction.h"

/* A finishing program's input for each group's length. It counts as an output of `folding`. */
Value reduction_members(Expression *expression, const Program *folding);

/* The result, with a float not yet rounded to its type. `states` are those of a whole array, which
 * make it a constant; if NULL, they are inputs that finishing_launch will find. */
Value reduction_finish(Expression *expression, const ReductionState *state, const Program *folding,
                       const void *states, int64_t length);

/* What reduction_finish gave, in NumPy's type. */
Value reduction_round(Expression *expression, const ReductionState *state, Value value);

/* False unless the whole array's states hold an exact sum; of complex elements, the real part. */
bool reduction_exact_sum(const ReductionState *state, const Program *folding, const void *states,
                         ExactSum *sum);

/* Fills in a launch of `finishing` over the first copy of `results` states, which start at
 * `states`, all but its program's number and its output's place. */
void finishing_launch(ProgramLaunch *launch, const Program *finishing, const Program *folding,
                      const View *states, int64_t results, int copies);

#endif
