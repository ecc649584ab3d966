#include "kernels/top_k/priming.h"

#include "core/sizes.h"
#include "kernels/host/vector_unit.h"
#include "kernels/top_k/heap.h"

/* Few elements enter a smaller heap. */
enum { SMALLEST_PRIMED_K = 4 };

Priming *priming_for(int64_t k, int64_t length, int element_size)
{
    if (k < SMALLEST_PRIMED_K || k > min64(length, LARGEST_PRIMED_K) || heap_size(k) > k)
        return NULL;
    Priming *const *loops = vector_unit() == UNIT_PORTABLE ? PORTABLE_PRIMINGS : AVX2_PRIMINGS;
    return loops[__builtin_ctz((unsigned)element_size)];
}

int64_t heap_prime(Priming *priming, Candidate *heap, int64_t k, const void *data, int64_t length,
                   int64_t first, const Ranking *ranking)
{
    for (int64_t i = 0; i < k; i++)
        if (heap[i].place)
            return 0;
    int count = (int)min64(length, MOST_PRIMED);
    priming(heap, (int)k, data, count, first, *ranking);
    return count;
}
