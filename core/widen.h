/* Elements of any real type as float64. */
#ifndef CORE_WIDEN_H
#define CORE_WIDEN_H

#include "core/dtype.h"

/* The elements are in native byte order, at any alignment. Long integers are rounded. */
void widen(double *restrict value, const void *restrict elements, int count, DType dtype);

#endif
