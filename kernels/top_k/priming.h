/* Fills an empty heap from the first elements of its line at once. Offered one by one, many of
 * those would enter it, each with branches that cannot be predicted. */
#ifndef KERNELS_TOP_K_PRIMING_H
#define KERNELS_TOP_K_PRIMING_H

#include "kernels/top_k/ranking.h"

enum { MOST_PRIMED = 256, LARGEST_PRIMED_K = 63 };

/* Offers the heap `count` elements, from k to MOST_PRIMED, which lie side by side from position
 * `first` on. */
typedef void Priming(Candidate *heap, int k, const void *data, int count, int64_t first,
                     Ranking ranking);

/* The fastest on this machine; NULL if it would not pay for lines of that length. */
Priming *priming_for(int64_t k, int64_t length, int element_size);

/* Returns how many of the `length` elements the heap has been offered: none unless it was empty. */
int64_t heap_prime(Priming *priming, Candidate *heap, int64_t k, const void *data, int64_t length,
                   int64_t first, const Ranking *ranking);

/* For elements of 1, 2, 4 and 8 bytes. */
extern Priming *const PORTABLE_PRIMINGS[], *const AVX2_PRIMINGS[];

#endif
