/* Turns big-endian elements into the host's. */
#ifndef CORE_BYTE_ORDER_H
#define CORE_BYTE_ORDER_H

#include <stdint.h>

/* Reverses the bytes of each element, in place and at any alignment. `size` is 1, 2, 4 or 8. */
void swap_bytes(void *elements, int64_t count, int size);

#endif
