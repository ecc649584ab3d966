/* exp, log, trigonometry and the like from SLEEF, which is loaded only when a job needs it. */
#ifndef KERNELS_HOST_VECTOR_MATH_H
#define KERNELS_HOST_VECTOR_MATH_H

#include "core/library.h"
#include "kernels/host/loops.h"

/* Whichever version is installed, if any is. */
const Library *sleef_library(void);

/* NULL if the loops' own form is to be used. */
VectorFunction *vector_math_find(const Loops *loops, Opcode op);

/* Applies what vector_math_find gave for `op`, as its Loop would. */
void vector_math_apply(const Loops *loops, Opcode op, VectorFunction *function, void *out,
                       const void *const *in, int count);

#endif
