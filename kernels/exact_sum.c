#include "kernels/exact_sum.h"

#include "core/sizes.h"

#include <float.h>

enum { LIMBS = EXACT_SUM_WORDS - SUM_FIRST_LIMB, LIMB_BITS = 32, LIMBS_PER_PRODUCT = 5 };
enum { FLOAT32_UNIT = FLT_MIN_EXP - FLT_MANT_DIG, FLOAT64_UNIT = DBL_MIN_EXP - DBL_MANT_DIG };

typedef struct {
    bool negative;
    uint32_t limb[LIMBS];
    int bits; /* the position of the highest 1, plus one */
} Magnitude;

ExactSum exact_sum_for_products(Kind a, Kind b)
{
    static const int UNIT[KIND_COUNT] = {[KIND_f32] = FLOAT32_UNIT, [KIND_f64] = FLOAT64_UNIT};
    static const int MAX_SHIFT[KIND_COUNT] = {
        [KIND_f32] = FLT_MAX_EXP - FLT_MIN_EXP, [KIND_f64] = DBL_MAX_EXP - DBL_MIN_EXP};
    int limbs = (MAX_SHIFT[a] + MAX_SHIFT[b]) / LIMB_BITS + LIMBS_PER_PRODUCT;
    return (ExactSum){.unit_exponent = UNIT[a] + UNIT[b], .partial_words = SUM_FIRST_LIMB + limbs};
}

/* Leaves every limb but the last, which holds the sign, between 0 and 2^32. */
static void pass_carries(int64_t *limb)
{
    for (int i = 0; i < LIMBS - 1; i++) {
        int64_t low = limb[i] & UINT32_MAX;
        limb[i + 1] += (limb[i] - low) / (INT64_C(1) << LIMB_BITS);
        limb[i] = low;
    }
}

void exact_sum_add(ExactSum *sum, const int64_t *partials, int count)
{
    for (int partial = 0; partial < count; partial++, partials += sum->partial_words)
        for (int i = 0; i < sum->partial_words; i++)
            sum->word[i] += partials[i];
    pass_carries(sum->word + SUM_FIRST_LIMB);
}

static Magnitude magnitude_of(const ExactSum *sum)
{
    Magnitude magnitude = {.negative = sum->word[EXACT_SUM_WORDS - 1] < 0};
    int64_t limb[LIMBS];
    for (int i = 0; i < LIMBS; i++)
        limb[i] = sum->word[SUM_FIRST_LIMB + i] * (magnitude.negative ? -1 : 1);
    pass_carries(limb);
    for (int i = 0; i < LIMBS; i++) {
        magnitude.limb[i] = (uint32_t)limb[i];
        if (limb[i])
            magnitude.bits = (i + 1) * LIMB_BITS - __builtin_clz(magnitude.limb[i]);
    }
    return magnitude;
}

static unsigned bit_at(const Magnitude *magnitude, int position)
{
    return position >= 0 && magnitude->limb[position / LIMB_BITS] >> position % LIMB_BITS & 1;
}

double exact_sum_round(const ExactSum *sum, bool *overflows)
{
    *overflows = false;
    bool positive_infinity = sum->word[SUM_POSITIVE_INFINITIES] > 0;
    bool negative_infinity = sum->word[SUM_NEGATIVE_INFINITIES] > 0;
    if (sum->word[SUM_NANS] > 0 || (positive_infinity && negative_infinity))
        return (double)NAN;
    if (positive_infinity || negative_infinity)
        return positive_infinity ? HUGE_VAL : -HUGE_VAL;

    Magnitude magnitude = magnitude_of(sum);
    int last_kept = (int)max64(magnitude.bits - DBL_MANT_DIG, FLOAT64_UNIT - sum->unit_exponent);
    uint64_t kept = 0;
    for (int position = magnitude.bits - 1; position >= last_kept; position--)
        kept = kept << 1 | bit_at(&magnitude, position);
    unsigned breaks_tie = kept & 1;
    for (int position = 0; position < last_kept - 1; position++)
        breaks_tie |= bit_at(&magnitude, position);
    kept += bit_at(&magnitude, last_kept - 1) & breaks_tie;
    double rounded = ldexp((double)kept, last_kept + sum->unit_exponent);
    *overflows = isinf(rounded);
    return magnitude.negative ? -rounded : rounded;
}

Wide exact_sum_wide(const ExactSum *sum)
{
    Magnitude magnitude = magnitude_of(sum);
    uint64_t low = (uint64_t)magnitude.limb[1] << LIMB_BITS | magnitude.limb[0];
    return signed_wide(magnitude.negative, low, magnitude.bits > 64);
}

void exact_sum_add_digits(const ExactSum *sum, Text *out)
{
    Magnitude magnitude = magnitude_of(sum);
    char digits[LIMBS * 10 + 2];
    char *first = digits + sizeof digits;
    *--first = '\0';
    for (bool more = true; more;) {
        uint64_t remainder = 0;
        more = false;
        for (int i = LIMBS - 1; i >= 0; i--) {
            remainder = remainder << LIMB_BITS | magnitude.limb[i];
            magnitude.limb[i] = (uint32_t)(remainder / 10);
            remainder %= 10;
            more |= magnitude.limb[i] != 0;
        }
        *--first = (char)('0' + remainder);
    }
    text_add(out, magnitude.negative ? "-" : "");
    text_add(out, first);
}
