#include "formats/picture/percentiles.h"

#include <math.h>
#include <string.h>

enum { DIGIT_BITS = 13, DIGITS = 1 << DIGIT_BITS };
#define SIGN (UINT64_C(1) << 63)

/* Keys are in the order of their values. Adding 0 makes one of the two zeros. */
static uint64_t key_of(double value)
{
    value += 0.0;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN ? ~bits : bits | SIGN;
}

static double value_of(uint64_t key)
{
    uint64_t bits = key & SIGN ? key ^ SIGN : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The finite value that sorting would put at `rank`, found digit by digit to spare a copy. */
static double select_rank(const double *values, int count, int rank)
{
    uint64_t key = 0;
    uint64_t known = 0;
    for (int shift = 64 / DIGIT_BITS * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        int tally[DIGITS] = {0};
        for (int i = 0; i < count; i++)
            if ((key_of(values[i]) & known) == key && isfinite(values[i]))
                tally[(key_of(values[i]) >> shift) % DIGITS]++;
        uint64_t digit = 0;
        while (rank >= tally[digit])
            rank -= tally[digit++];
        key |= digit << shift;
        known = UINT64_MAX << shift;
    }
    return value_of(key);
}

bool percentile_range(const double *values, int count, double ceiling, ValueRange *range)
{
    int finite = 0;
    ValueRange whole = {HUGE_VAL, -HUGE_VAL};
    for (int i = 0; i < count; i++) {
        if (!isfinite(values[i]) || values[i] >= ceiling)
            continue;
        finite++;
        whole.low = values[i] < whole.low ? values[i] + 0.0 : whole.low;
        whole.high = values[i] > whole.high ? values[i] + 0.0 : whole.high;
    }
    if (finite == 0)
        return false;
    int cut = (finite - 1) / 100;
    *range =
        (ValueRange){select_rank(values, count, cut), select_rank(values, count, finite - 1 - cut)};
    if (range->low == range->high)
        *range = whole;
    return true;
}
