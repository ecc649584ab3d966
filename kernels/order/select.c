#include "kernels/order/select.h"

#include "core/sizes.h"

enum { FEW_KEYS = 12, LARGEST_SAMPLE = 255, KEYS_PER_SAMPLE = 64 };
/* After so many splits the samples are not trusted, and the range of values is halved instead. */
enum { SAMPLED_SPLITS = 48 };

/* A stretch of the keys, all from `low` to `high`, and the ranks in it. */
typedef struct {
    int64_t start, end;
    uint64_t low, high;
    const int64_t *rank;
    int64_t ranks;
} Range;

static void sort_few(uint64_t *key, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        uint64_t carried = key[0];
        uint64_t added = key[i];
        /* Without branches, which would be guessed wrongly. */
        for (int64_t k = 0; k < i; k++, carried = key[k]) {
            key[k] = carried < added ? carried : added;
            added = carried < added ? added : carried;
        }
        key[i] = added;
    }
}

/* Moves the keys up to the pivot to the front, and returns how many they are. */
static int64_t partition(uint64_t *key, int64_t count, uint64_t pivot)
{
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t own = key[i];
        key[i] = key[front];
        key[front] = own;
        front += own <= pivot;
    }
    return front;
}

/* Floyd and Rivest's: a little from the middle rank towards the median, so that the rank most
 * likely falls in the smaller part. */
static uint64_t sample_pivot(const uint64_t *key, const Range *range)
{
    uint64_t sample[LARGEST_SAMPLE];
    int64_t count = range->end - range->start;
    int64_t size = clamp64(count / KEYS_PER_SAMPLE | 1, 3, LARGEST_SAMPLE);
    for (int64_t i = 0; i < size; i++)
        sample[i] = key[range->start + (2 * i + 1) * count / (2 * size)];
    int64_t rank = (range->rank[range->ranks / 2] - range->start) * size / count;
    int64_t margin = 1 + size / 24;
    rank = rank < size / 2 ? min64(rank + margin, size / 2) : max64(rank - margin, size / 2);
    select_ranks(sample, size, &rank, 1);
    return sample[rank];
}

static void select_in(uint64_t *key, Range range, int splits)
{
    for (; range.ranks > 0 && range.low < range.high; splits++) {
        int64_t count = range.end - range.start;
        if (count <= FEW_KEYS) {
            sort_few(key + range.start, count);
            return;
        }
        uint64_t pivot = splits < SAMPLED_SPLITS ? sample_pivot(key, &range)
                                                 : range.low + (range.high - range.low) / 2;
        pivot -= pivot == range.high;
        Range front = range;
        front.end = range.start + partition(key + range.start, count, pivot);
        front.high = pivot;
        for (front.ranks = 0; front.ranks < range.ranks && range.rank[front.ranks] < front.end;)
            front.ranks++;
        select_in(key, front, splits + 1);
        range = (Range){front.end,
                        range.end,
                        pivot + 1,
                        range.high,
                        range.rank + front.ranks,
                        range.ranks - front.ranks};
    }
}

void select_ranks(uint64_t *key, int64_t count, const int64_t *rank, int64_t ranks)
{
    select_in(key, (Range){0, count, 0, UINT64_MAX, rank, ranks}, 0);
}
