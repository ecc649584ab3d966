/* Elements as the shortest decimal text that reads back to the same value. */
#ifndef CORE_DECIMAL_H
#define CORE_DECIMAL_H

#include "core/dtype.h"

enum { DECIMAL_CAPACITY = 64 };

/* Writes the element at `element` (native byte order) and a terminator; returns the length.
 * A complex number is written as 1.5-2j, always with both parts. */
int decimal_format(char out[DECIMAL_CAPACITY], DType dtype, const void *element);

#endif
