/* Elements as the shortest decimal text that reads back to the same value. */
#ifndef CORE_DECIMAL_H
#define CORE_DECIMAL_H

#include "core/dtype.h"

enum { DECIMAL_CAPACITY = 32 };

/* Writes the element at `element` (native byte order) and a terminator; returns the length. */
int decimal_format(char out[DECIMAL_CAPACITY], DType dtype, const void *element);

#endif
