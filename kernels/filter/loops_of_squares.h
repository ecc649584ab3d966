/* The medians of 3 x 3 and 5 x 5 keys. Each column is sorted once, and for 5 x 5 each pair of
 * columns is merged once, for all the windows that hold it. See loops_of_keys.h. */

#define EXCHANGE(a, b)                           \
    {                                            \
        ELEMENT lesser = LESSER(key[a], key[b]); \
        key[b] = GREATER(key[a], key[b]);        \
        key[a] = lesser;                         \
    }
/* Results at a time, and the columns that the widest windows of those have beyond them. */
#define STRETCH (4 * RUN)
#define BEYOND (4 * MOST_COLUMN_BYTES / (int)sizeof(ELEMENT))

INLINED ELEMENT NAMED(middle)(ELEMENT a, ELEMENT b, ELEMENT c)
{
    ELEMENT lesser = LESSER(a, b), greater = GREATER(a, b);
    greater = LESSER(greater, c);
    return GREATER(lesser, greater);
}

static void NAMED(median_3x3)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    int64_t right = taps->offset[1], down = taps->offset[3];
    _Alignas(64) ELEMENT sorted[3][STRETCH + BEYOND];
    for (int64_t at = 0; at < count; at += STRETCH) {
        const ELEMENT *in = (const ELEMENT *)windows + at;
        ELEMENT *restrict result = (ELEMENT *)results + at;
        int64_t length = min64(count - at, STRETCH) & -RUN;
        for (int64_t i = 0; i < length + BEYOND; i++) {
            ELEMENT key[] = {in[i], in[i + down], in[i + 2 * down]};
            EXCHANGE(0, 1)
            EXCHANGE(1, 2) EXCHANGE(0, 1) UNROLL for (int k = 0; k < 3; k++) sorted[k][i] = key[k];
        }
        for (int64_t i = 0; i < length; i++) {
            ELEMENT low = GREATER(sorted[0][i], sorted[0][i + right]);
            ELEMENT high = LESSER(sorted[2][i], sorted[2][i + right]);
            result[i] = NAMED(middle)(
                GREATER(low, sorted[0][i + 2 * right]),
                NAMED(middle)(sorted[1][i], sorted[1][i + right], sorted[1][i + 2 * right]),
                LESSER(high, sorted[2][i + 2 * right]));
        }
    }
}

/* Batcher's merge of the two sorted halves of 2^bits * 2 keys. The compiler drops the comparators
 * that meet a filling of GREATEST, and those whose results are unused. */
INLINED void NAMED(merge)(ELEMENT *key, int bits)
{
    int half = 1 << bits;
    UNROLL
    for (int i = 0; i < half; i++)
        EXCHANGE(i, i + half)
    UNROLL
    for (int shift = bits - 1; shift >= 0; shift--) {
        int distance = 1 << shift;
        int end = 2 * half - distance;
        UNROLL
        for (int i = 0; i < end; i++)
            if (i & distance)
                EXCHANGE(i, i + distance)
    }
}

/* Puts two sorted lists of `count` keys, `pitch` apart in memory, in the halves of `key`. */
INLINED void NAMED(load_halves)(ELEMENT *key, int bits, const ELEMENT *first, const ELEMENT *second,
                                int count)
{
    int half = 1 << bits;
    UNROLL
    for (int k = 0; k < half; k++) {
        key[k] = (ELEMENT)(k < count ? first[k * (STRETCH + BEYOND)] : GREATEST);
        key[k + half] = (ELEMENT)(k < count ? second[k * (STRETCH + BEYOND)] : GREATEST);
    }
}

static void NAMED(median_5x5)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    enum { PITCH = STRETCH + BEYOND };
    int64_t right = taps->offset[1], down = taps->offset[5];
    _Alignas(64) ELEMENT column[5 * PITCH + BEYOND] = {0};
    _Alignas(64) ELEMENT pair[10 * PITCH];
    for (int64_t at = 0; at < count; at += STRETCH) {
        const ELEMENT *in = (const ELEMENT *)windows + at;
        ELEMENT *restrict result = (ELEMENT *)results + at;
        int64_t length = min64(count - at, STRETCH) & -RUN;
        for (int64_t i = 0; i < length + BEYOND; i++) {
            ELEMENT key[] = {in[i], in[i + down], in[i + 2 * down], in[i + 3 * down],
                             in[i + 4 * down]};
            EXCHANGE(0, 1)
            EXCHANGE(3, 4)
            EXCHANGE(2, 4)
            EXCHANGE(2, 3)
            EXCHANGE(0, 3)
            EXCHANGE(0, 2)
            EXCHANGE(1, 4)
            EXCHANGE(1, 3)
            EXCHANGE(1, 2) UNROLL for (int k = 0; k < 5; k++) column[k * PITCH + i] = key[k];
        }
        for (int64_t i = 0; i < length + BEYOND; i++) {
            ELEMENT key[16];
            NAMED(load_halves)(key, 3, column + i, column + i + right, 5);
            NAMED(merge)(key, 3);
            UNROLL
            for (int k = 0; k < 10; k++)
                pair[k * PITCH + i] = key[k];
        }
        for (int64_t i = 0; i < length; i++) {
            ELEMENT key[32];
            NAMED(load_halves)(key, 4, pair + i, pair + i + 2 * right, 10);
            NAMED(merge)(key, 4);
            /* The 13 least are the first k + 1 of the fifth column and the first 12 - k of these.
             */
            ELEMENT median = key[12];
            UNROLL
            for (int k = 0; k < 5; k++) {
                ELEMENT last = GREATER(key[11 - k], column[k * PITCH + i + 4 * right]);
                median = LESSER(median, last);
            }
            result[i] = median;
        }
    }
}

#undef EXCHANGE
#undef STRETCH
#undef BEYOND
