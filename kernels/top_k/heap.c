/* The first k candidates are a binary heap, with the worst at the root. A large one leaves the
 * cache between the blocks of its line, so newcomers queue behind it and then enter together. The
 * key of the queue's first element counts them. */
#include "kernels/top_k/heap.h"

enum { SMALLEST_WITH_QUEUE = 64, K_OVER_QUEUE = 4 };

static int64_t queue_size(int64_t k)
{
    return k < SMALLEST_WITH_QUEUE ? 0 : k / K_OVER_QUEUE;
}

int64_t heap_size(int64_t k)
{
    return k + queue_size(k);
}

static void replace_worst(Candidate *heap, int64_t k, Candidate candidate)
{
    int64_t hole = 0;
    for (int64_t child = 1; child < k; child = 2 * hole + 1) {
        /* Which child is the worse cannot be predicted, so that takes no branch. */
        if (child + 1 < k)
            child += candidate_beats(heap[child], heap[child + 1]);
        if (!candidate_beats(candidate, heap[child]))
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = candidate;
}

static void admit_queue(Candidate *heap, int64_t k)
{
    Candidate *queue = heap + k;
    for (; queue->key > 0; queue->key--)
        if (candidate_beats(queue[queue->key], heap[0]))
            replace_worst(heap, k, queue[queue->key]);
}

void heap_offer(Candidate *heap, int64_t k, Candidate candidate)
{
    if (!candidate_beats(candidate, heap[0]))
        return;
    if (queue_size(k) == 0) {
        replace_worst(heap, k, candidate);
        return;
    }
    Candidate *queue = heap + k;
    queue[++queue->key] = candidate;
    if (queue->key + 1 == (u64)queue_size(k))
        admit_queue(heap, k);
}

static bool reverse_if_sorted(Candidate *heap, int64_t k)
{
    for (int64_t i = 1; i < k; i++)
        if (candidate_beats(heap[i - 1], heap[i]))
            return false;
    for (int64_t i = 0; i < k / 2; i++) {
        Candidate worse = heap[i];
        heap[i] = heap[k - 1 - i];
        heap[k - 1 - i] = worse;
    }
    return true;
}

void heap_sort(Candidate *heap, int64_t k)
{
    if (queue_size(k) > 0)
        admit_queue(heap, k);
    if (reverse_if_sorted(heap, k))
        return;
    while (--k > 0) {
        Candidate last = heap[k];
        heap[k] = heap[0];
        replace_worst(heap, k, last);
    }
}
