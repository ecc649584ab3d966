/* Sorts one array of unsigned words on the host. */
#ifndef KERNELS_SORT_WORDS_H
#define KERNELS_SORT_WORDS_H

#include "core/library.h"

#include <stdint.h>

/* Has vqsort, a vectorised quicksort. Without it a radix sort does, in about twice the time. */
extern const Library HIGHWAY_LIBRARY;

/* Only the bits from `low` up to `high` decide: those above are zeros, and by those below the words
 * are in order already. `spare` has room for as many. Threads may call these at once. */
void sort_words_u32(uint32_t *words, uint32_t *spare, int64_t count, int low, int high);
void sort_words_u64(uint64_t *words, uint64_t *spare, int64_t count, int low, int high);

#endif
