/* Operators and functions of complex numbers, made of the real ones on their two parts. */
#ifndef KERNELS_COMPLEX_H
#define KERNELS_COMPLEX_H

#include "kernels/operators.h"

/* For arguments of which at least one is complex. An operator that has no complex form is a
 * misuse. */
Value complex_apply(Expression *expression, const Operator *op, const Value *argument);

#endif
