/* Quickselect for several ranks at once. */
#ifndef KERNELS_ORDER_SELECT_H
#define KERNELS_ORDER_SELECT_H

#include <stdint.h>

/* Rearranges the keys so that those at the rising `rank`s are as if all were sorted. For few ranks
 * that takes linear time on any input. */
void select_ranks(uint64_t *key, int64_t count, const int64_t *rank, int64_t ranks);

#endif
