#include "formats/hdf5/virtual/comb.h"

#include "core/sizes.h"

Comb comb_of(int64_t start, int64_t stride, int64_t block, int64_t length)
{
    return stride == block || length <= block ? (Comb){start, 1, 1, length}
                                              : (Comb){start, stride, block, length};
}

int64_t comb_index(const Comb *comb, int64_t position)
{
    return comb->start + position / comb->block * comb->stride + position % comb->block;
}

int64_t comb_count_before(const Comb *comb, int64_t index)
{
    int64_t span = max64(index - comb->start, 0);
    return min64(span / comb->stride * comb->block + min64(span % comb->stride, comb->block),
                 comb->length);
}

Stretch comb_cover(const Comb *comb, int64_t first, int64_t end)
{
    int64_t low = comb_index(comb, first);
    int64_t step = comb->block == 1 ? comb->stride : 1;
    return (Stretch){low, step, (comb_index(comb, end - 1) - low) / step + 1};
}

bool comb_extend(Comb *comb, const Comb *next)
{
    int64_t gap = next->start - comb_index(comb, comb->length);
    if (next->stride != 1)
        return false;
    if (gap == 0 &&
        (comb->stride == 1 || (comb->block == next->length && comb->length % comb->block == 0)))
        comb->length += next->length;
    else if (gap > 0 && comb->stride == 1 && comb->length == next->length)
        *comb = comb_of(comb->start, comb->length + gap, comb->length, 2 * comb->length);
    else
        return false;
    return true;
}

bool combs_are_apart(const Comb *a, const Comb *b)
{
    if (comb_index(a, a->length - 1) < b->start || comb_index(b, b->length - 1) < a->start)
        return true;
    int64_t period = common_divisor(a->stride, b->stride);
    int64_t lag = ((b->start - a->start) % period + period) % period;
    return lag >= a->block && lag + b->block <= period;
}

/* Where the indexes from `position` on cease to be evenly spaced. */
static int64_t end_of_block(const Comb *comb, int64_t position)
{
    return comb->block == 1 ? comb->length : round_up(position + 1, comb->block);
}

CombWalk comb_walk(const Comb *to, const Comb *from, Stretch wanted)
{
    int64_t last = wanted.first + (wanted.count - 1) * wanted.step;
    CombWalk walk = {.to_comb = to,
                     .from_comb = from,
                     .wanted = wanted,
                     .position = comb_count_before(to, wanted.first),
                     .end = comb_count_before(to, last + 1)};
    /* Of many small blocks it takes all the first elements, then all the second, and so on. */
    int64_t period = common_multiple(to->block, from->block, INT64_MAX);
    int64_t blocks = (walk.end - walk.position) / max64(to->block, from->block);
    if (period > 1 && blocks / 2 > period) {
        walk.period = period;
        walk.period_end = walk.position + period;
    }
    return walk;
}

static Stretch indexes_at(const Comb *comb, Stretch positions)
{
    int64_t first = comb_index(comb, positions.first);
    int64_t step =
        positions.count > 1 ? comb_index(comb, positions.first + positions.step) - first : 1;
    return (Stretch){first, step, positions.count};
}

/* Where the indexes that both have lie in each. False if there are none. */
static bool intersect(Stretch a, Stretch b, Stretch *in_a, Stretch *in_b)
{
    /* The search is shorter with the longer step. */
    if (a.step < b.step)
        return intersect(b, a, in_b, in_a);
    int64_t divisor = common_divisor(a.step, b.step);
    if ((a.first - b.first) % divisor != 0)
        return false;
    int64_t i = divide_up(max64(b.first - a.first, 0), a.step);
    while (i < a.count && (a.first + i * a.step - b.first) % b.step != 0)
        i++;
    int64_t j = i < a.count ? (a.first + i * a.step - b.first) / b.step : b.count;
    if (j >= b.count)
        return false;
    int64_t count =
        min64(divide_up(a.count - i, b.step / divisor), divide_up(b.count - j, a.step / divisor));
    *in_a = (Stretch){i, count > 1 ? b.step / divisor : 1, count};
    *in_b = (Stretch){j, count > 1 ? a.step / divisor : 1, count};
    return true;
}

bool comb_walk_next(CombWalk *walk)
{
    while (walk->position < (walk->period ? walk->period_end : walk->end)) {
        int64_t first = walk->position;
        walk->position = walk->period
                             ? first + 1
                             : min64(walk->end, min64(end_of_block(walk->to_comb, first),
                                                      end_of_block(walk->from_comb, first)));
        Stretch positions = walk->period ? (Stretch){first, walk->period,
                                                     divide_up(walk->end - first, walk->period)}
                                         : (Stretch){first, 1, walk->position - first};
        Stretch taken;
        if (!intersect(indexes_at(walk->to_comb, positions), walk->wanted, &taken, &walk->place))
            continue;
        Stretch from = indexes_at(walk->from_comb, positions);
        walk->from =
            (Stretch){from.first + taken.first * from.step, taken.step * from.step, taken.count};
        return true;
    }
    return false;
}
