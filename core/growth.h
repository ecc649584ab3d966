/* Arrays that grow one item at a time, and keep no capacity beside their count. */
#ifndef CORE_GROWTH_H
#define CORE_GROWTH_H

#include <stdbool.h>
#include <stddef.h>

/* Makes room for one more of `count` items of `size` bytes. `items` is the address of the pointer
 * to them, which starts as NULL. False if memory ran out, which note_allocation is told. */
bool array_grow(void *items, int count, size_t size);

#endif
