#include "kernels/exact_sum.h"

#include "core/sizes.h"

#include <float.h>

/* A quotient needs limbs below the unit, enough for 2^-63 of it to keep 55 bits. */
enum { FRACTION_LIMBS = 4, LIMBS = EXACT_SUM_WORDS - SUM_FIRST_LIMB + FRACTION_LIMBS };
enum { LIMB_BITS = 32, LIMBS_PER_PRODUCT = 5, LIMBS_FOR_CARRIES = 1 };
enum { FLOAT32_UNIT = FLT_MIN_EXP - FLT_MANT_DIG, FLOAT64_UNIT = DBL_MIN_EXP - DBL_MANT_DIG };

typedef struct {
    bool negative;
    uint32_t limb[LIMBS];
} Magnitude;

ExactSum exact_sum_for_products(Kind a, Kind b)
{
    static const int UNIT[KIND_COUNT] = {[KIND_f32] = FLOAT32_UNIT, [KIND_f64] = FLOAT64_UNIT};
    static const int MAX_SHIFT[KIND_COUNT] = {
        [KIND_f32] = FLT_MAX_EXP - FLT_MIN_EXP, [KIND_f64] = DBL_MAX_EXP - DBL_MIN_EXP};
    int limbs = (MAX_SHIFT[a] + MAX_SHIFT[b]) / LIMB_BITS + LIMBS_PER_PRODUCT + LIMBS_FOR_CARRIES;
    return (ExactSum){.unit_exponent = UNIT[a] + UNIT[b], .words = SUM_FIRST_LIMB + limbs};
}

/* Leaves every limb but the last, which holds the sign, between 0 and 2^32. */
static void pass_carries(int64_t *limb, int limbs)
{
    for (int i = 0; i < limbs - 1; i++) {
        int64_t low = limb[i] & UINT32_MAX;
        limb[i + 1] += (limb[i] - low) / (INT64_C(1) << LIMB_BITS);
        limb[i] = low;
    }
}

void exact_sum_pass_carries(int64_t *word, int words)
{
    pass_carries(word + SUM_FIRST_LIMB, words - SUM_FIRST_LIMB);
}

void exact_sum_add(ExactSum *sum, ExactSum other)
{
    exact_sum_pass_carries(sum->word, sum->words);
    exact_sum_pass_carries(other.word, other.words);
    for (int i = 0; i < sum->words; i++)
        sum->word[i] += other.word[i];
}

static int count_bits(const Magnitude *magnitude)
{
    for (int i = LIMBS - 1; i >= 0; i--)
        if (magnitude->limb[i])
            return (i + 1) * LIMB_BITS - __builtin_clz(magnitude->limb[i]);
    return 0;
}

/* In units of 2^(-32 * fraction_limbs) of the sum's. */
static Magnitude magnitude_of(const ExactSum *sum, int fraction_limbs)
{
    int64_t limb[LIMBS] = {0};
    memcpy(limb + fraction_limbs, sum->word + SUM_FIRST_LIMB,
           (size_t)(sum->words - SUM_FIRST_LIMB) * sizeof *limb);
    pass_carries(limb, LIMBS);
    Magnitude magnitude = {.negative = limb[LIMBS - 1] < 0};
    for (int i = 0; i < LIMBS && magnitude.negative; i++)
        limb[i] = -limb[i];
    pass_carries(limb, LIMBS);
    for (int i = 0; i < LIMBS; i++)
        magnitude.limb[i] = (uint32_t)limb[i];
    return magnitude;
}

/* Returns the remainder. */
static uint64_t divide(Magnitude *magnitude, uint64_t divisor)
{
    __extension__ unsigned __int128 rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << LIMB_BITS | magnitude->limb[i];
        magnitude->limb[i] = (uint32_t)(rest / divisor);
        rest %= divisor;
    }
    return (uint64_t)rest;
}

static unsigned bit_at(const Magnitude *magnitude, int position)
{
    return position >= 0 && magnitude->limb[position / LIMB_BITS] >> position % LIMB_BITS & 1;
}

double exact_sum_round(const ExactSum *sum, uint64_t divisor, bool *overflows)
{
    *overflows = false;
    bool positive_infinity = sum->word[SUM_POSITIVE_INFINITIES] > 0;
    bool negative_infinity = sum->word[SUM_NEGATIVE_INFINITIES] > 0;
    if (divisor == 0 || sum->word[SUM_NANS] > 0 || (positive_infinity && negative_infinity))
        return (double)NAN;
    if (positive_infinity || negative_infinity)
        return positive_infinity ? HUGE_VAL : -HUGE_VAL;

    Magnitude magnitude = magnitude_of(sum, FRACTION_LIMBS);
    int unit = sum->unit_exponent - FRACTION_LIMBS * LIMB_BITS;
    bool inexact = divide(&magnitude, divisor) != 0;
    int bits = count_bits(&magnitude);
    int last_kept = (int)max64(bits - DBL_MANT_DIG, FLOAT64_UNIT - unit);
    uint64_t kept = 0;
    for (int position = bits - 1; position >= last_kept; position--)
        kept = kept << 1 | bit_at(&magnitude, position);
    unsigned breaks_tie = (kept & 1) | inexact;
    for (int position = 0; position < last_kept - 1; position++)
        breaks_tie |= bit_at(&magnitude, position);
    kept += bit_at(&magnitude, last_kept - 1) & breaks_tie;
    double rounded = ldexp((double)kept, last_kept + unit);
    *overflows = isinf(rounded);
    return magnitude.negative ? -rounded : rounded;
}

Wide exact_sum_wide(const ExactSum *sum)
{
    Magnitude magnitude = magnitude_of(sum, 0);
    uint64_t low = (uint64_t)magnitude.limb[1] << LIMB_BITS | magnitude.limb[0];
    return signed_wide(magnitude.negative, low, count_bits(&magnitude) > 64);
}

void exact_sum_add_digits(const ExactSum *sum, Text *out)
{
    Magnitude magnitude = magnitude_of(sum, 0);
    char digits[LIMBS * 10 + 2];
    char *first = digits + sizeof digits;
    *--first = '\0';
    do
        *--first = (char)('0' + divide(&magnitude, 10));
    while (count_bits(&magnitude) > 0);
    text_add(out, magnitude.negative ? "-" : "");
    text_add(out, first);
}
