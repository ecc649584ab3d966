/* Turns big-endian elements into the host's. */
#ifndef CORE_BYTE_ORDER_H
#define CORE_BYTE_ORDER_H

#include "core/dtype.h"

/* Reverses the bytes of each element, or of both its parts, in place and at any alignment. */
void swap_bytes(void *elements, int64_t count, DType dtype);

#endif
