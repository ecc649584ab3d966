/* The loops of rank filters for one size of key. See loops_template.h. */
#include "kernels/cl/filter_keys.cl"

typedef ELEMENT NAMED(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
#define Vector NAMED(Vector)
#define LESSER(a, b) ((ELEMENT)((a) < (b) ? (a) : (b)))
#define GREATER(a, b) ((ELEMENT)((a) < (b) ? (b) : (a)))
#define FOR_RUN for (int i = 0; i < RUN; i++)

static bool NAMED(encode)(void *elements, int64_t count, Coding coding)
{
    ELEMENT *key = elements;
    ELEMENT high = 0;
    for (int64_t i = 0; i < count; i++) {
        key[i] = NAMED(key_of)(key[i], coding);
        high = GREATER(high, key[i]);
    }
    return coding.infinity != 0 && high == GREATEST;
}

static void NAMED(decode)(void *keys, int64_t count, Coding coding)
{
    ELEMENT *key = keys;
    for (int64_t i = 0; i < count; i++)
        key[i] = NAMED(element_of)(key[i], coding);
}

static void NAMED(maximise)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    for (int64_t at = 0; at < count; at += RUN) {
        ELEMENT high[RUN];
        const ELEMENT *in = (const ELEMENT *)windows + at;
        FOR_RUN high[i] = in[taps->offset[0] + i];
        for (int64_t tap = 1; tap < taps->count; tap++) {
            const ELEMENT *key = in + taps->offset[tap];
            FOR_RUN high[i] = GREATER(high[i], key[i]);
        }
        memcpy((ELEMENT *)results + at, high, sizeof high);
    }
}

static void NAMED(mark_nans)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    for (int64_t at = 0; at < count; at += RUN) {
        ELEMENT high[RUN];
        ELEMENT *result = (ELEMENT *)results + at;
        NAMED(maximise)(high, (const ELEMENT *)windows + at, RUN, taps);
        FOR_RUN result[i] = (ELEMENT)(high[i] == GREATEST ? GREATEST : result[i]);
    }
}

INLINED void NAMED(compare)(ELEMENT *restrict low, ELEMENT *restrict high, Comparator comparator)
{
    if (!comparator.needs_high) {
        FOR_RUN low[i] = LESSER(low[i], high[i]);
    } else if (!comparator.needs_low) {
        FOR_RUN high[i] = GREATER(low[i], high[i]);
    } else {
        FOR_RUN
        {
            ELEMENT a = low[i], b = high[i];
            low[i] = LESSER(a, b);
            high[i] = GREATER(a, b);
        }
    }
}

static void NAMED(by_network)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    const Network *network = taps->network;
    _Alignas(64) ELEMENT wire[MOST_WIRES][RUN];
    for (int64_t at = 0; at < count; at += RUN) {
        for (int tap = 0; tap < network->wires; tap++) {
            const ELEMENT *key = (const ELEMENT *)windows + at + taps->offset[tap];
            for (int i = 0; i < RUN / LANES; i++)
                ((Vector *)wire[tap])[i] = ((const Vector *)key)[i];
        }
        for (int k = 0; k < network->comparators; k++) {
            Comparator own = network->comparator[k];
            NAMED(compare)(wire[own.low], wire[own.high], own);
        }
        memcpy((ELEMENT *)results + at, wire[network->rank], RUN_BYTES);
    }
}

/* For each of a run of windows, how many of its keys are below its trial. */
static void NAMED(count_below)(int32_t *below, const ELEMENT *in, const ELEMENT *trial,
                               const Taps *taps)
{
    enum { COUNTERS = 4 };
    memset(below, 0, RUN * sizeof *below);
    for (int at = 0; at < RUN; at += COUNTERS * LANES) {
        const Vector *bound = (const Vector *)(trial + at);
        for (int64_t tap = 0; tap < taps->count;) {
            Vector counter[COUNTERS] = {0};
            for (int64_t end = tap + min64(taps->count - tap, GREATEST); tap < end; tap++) {
                const Vector *key = (const Vector *)(in + at + taps->offset[tap]);
                UNROLL
                for (int i = 0; i < COUNTERS; i++)
                    counter[i] -= (Vector)(key[i] < bound[i]);
            }
            ELEMENT counted[COUNTERS * LANES];
            UNROLL
            for (int i = 0; i < COUNTERS; i++)
                ((Vector *)counted)[i] = counter[i];
            for (int i = 0; i < COUNTERS * LANES; i++)
                below[at + i] += (int32_t)counted[i];
        }
    }
}

/* Raises `low` from each window's least key, a bit at a time, as long as at most `rank` keys are
 * below it. Once just so many are, the next key is the result. */
static void NAMED(raise)(ELEMENT *restrict low, const ELEMENT *restrict high, const ELEMENT *in,
                         const Taps *taps)
{
    UNSIGNED ranges = 1;
    FOR_RUN ranges |= (UNSIGNED)((UNSIGNED)high[i] - (UNSIGNED)low[i]);
    int32_t rank = (int32_t)taps->rank;
    int32_t is_found[RUN] = {0};
    int32_t found = 0;
    for (int shift = 63 - __builtin_clzll(ranges); shift >= 0 && found < RUN; shift--) {
        UNSIGNED bit = (UNSIGNED)((UNSIGNED)1 << shift);
        _Alignas(64) ELEMENT trial[RUN];
        int32_t below[RUN];
        FOR_RUN trial[i] = (ELEMENT)((UNSIGNED)low[i] + bit);
        NAMED(count_below)(below, in, trial, taps);
        found = 0;
        FOR_RUN
        {
            int rises =
                ((UNSIGNED)((UNSIGNED)high[i] - (UNSIGNED)low[i]) >= bit) & (below[i] <= rank);
            low[i] = (ELEMENT)(rises ? trial[i] : low[i]);
            is_found[i] |= rises & (below[i] == rank);
            found += is_found[i];
        }
    }
}

static void NAMED(bisect)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    for (int64_t at = 0; at < count; at += RUN) {
        const ELEMENT *in = (const ELEMENT *)windows + at;
        ELEMENT low[RUN], high[RUN];
        FOR_RUN low[i] = high[i] = in[taps->offset[0] + i];
        for (int64_t tap = 1; tap < taps->count; tap++) {
            const ELEMENT *key = in + taps->offset[tap];
            FOR_RUN low[i] = LESSER(low[i], key[i]);
            FOR_RUN high[i] = GREATER(high[i], key[i]);
        }
        NAMED(raise)(low, high, in, taps);
        for (int64_t tap = 0; tap < taps->count; tap++) {
            const ELEMENT *key = in + taps->offset[tap];
            FOR_RUN
            {
                ELEMENT eligible = (ELEMENT)(key[i] < low[i] ? GREATEST : key[i]);
                high[i] = LESSER(high[i], eligible);
            }
        }
        memcpy((ELEMENT *)results + at, high, sizeof high);
    }
}

static int NAMED(compare_keys)(const void *a, const void *b)
{
    ELEMENT first = *(const ELEMENT *)a, second = *(const ELEMENT *)b;
    return (first > second) - (first < second);
}

/* The place of the first of the sorted keys that is not below `key`. */
INLINED int64_t NAMED(find)(const ELEMENT *sorted, int64_t count, ELEMENT key)
{
    int64_t place = 0;
    for (; count > 1; count -= count / 2)
        place += count / 2 & -(int64_t)(sorted[place + count / 2 - 1] < key);
    return place + (sorted[place] < key);
}

/* Keeps a window sorted as it moves along each of the lines that lie side by side. */
static void NAMED(slide)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    int64_t width = taps->offset[1], size = taps->count;
    const ELEMENT *in = windows;
    ELEMENT *sorted = taps->scratch;
    for (int64_t column = 0; column < width; column++) {
        for (int64_t tap = 0; tap < size; tap++)
            sorted[tap] = in[column + tap * width];
        qsort(sorted, (size_t)size, sizeof *sorted, NAMED(compare_keys));
        ((ELEMENT *)results)[column] = sorted[taps->rank];
        for (int64_t at = column + width; at < count; at += width) {
            ELEMENT entering = in[at + (size - 1) * width];
            int64_t from = NAMED(find)(sorted, size, in[at - width]);
            int64_t to = NAMED(find)(sorted, size, entering);
            bool rises = to > from;
            to -= rises;
            memmove(sorted + (rises ? from : to + 1), sorted + (rises ? from + 1 : to),
                    (size_t)llabs(to - from) * sizeof *sorted);
            sorted[to] = entering;
            ((ELEMENT *)results)[at] = sorted[taps->rank];
        }
    }
}

#include "kernels/filter/loops_of_squares.h"

#undef FOR_RUN
#undef LESSER
#undef GREATER
#undef Vector
#undef ELEMENT
#undef UNSIGNED
#undef GREATEST
#undef NAMED
