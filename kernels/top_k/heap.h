/* Keeps the best k candidates of a line. It is an array that starts as zeros, and no candidate that
 * fails to beat its first can be among those. */
#ifndef KERNELS_TOP_K_HEAP_H
#define KERNELS_TOP_K_HEAP_H

#include "kernels/top_k/ranking.h"

/* The length of that array. */
int64_t heap_size(int64_t k);

void heap_offer(Candidate *heap, int64_t k, Candidate candidate);

/* Leaves the best k at its start, the best first. */
void heap_sort(Candidate *heap, int64_t k);

#endif
