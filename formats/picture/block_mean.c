#include "formats/picture/block_mean.h"

#include <math.h>
#include <string.h>

/* A digit of place 0 counts units of 2^-1008. One place then spans 2^-16 to 2^16, so that
 * everyday values keep most of their bits. */
enum { DIGIT_BITS = 32, LOWEST_UNIT = -1008 };
#define BASE 0x1p32

/* For the exponents of normal numbers; ldexp would take most of the time. */
static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static int unit_exponent(int place)
{
    return LOWEST_UNIT + DIGIT_BITS * place;
}

static void raise_to(BlockMean *mean, int place)
{
    if (place <= mean->place)
        return;
    mean->low = place == mean->place + 1 ? mean->high : 0;
    mean->high = 0;
    mean->place = (uint8_t)place;
}

int block_mean_add(BlockMean *mean, const double *values, int count)
{
    BlockMean sum = *mean;
    double scale = power_of_two(-unit_exponent(sum.place));
    int infinities = 0;
    for (int i = 0; i < count; i++) {
        double units = values[i] * scale;
        if (!(fabs(units) < BASE)) {
            if (!isfinite(values[i])) {
                sum.has_plus_infinity |= values[i] > 0;
                sum.has_minus_infinity |= values[i] < 0;
                infinities += !isnan(values[i]);
                continue;
            }
            raise_to(&sum, (ilogb(values[i]) - LOWEST_UNIT) / DIGIT_BITS);
            scale = power_of_two(-unit_exponent(sum.place));
            units = values[i] * scale;
        }
        int64_t digit = (int64_t)units;
        sum.high += digit;
        sum.low += (int64_t)((units - (double)digit) * BASE);
        sum.count++;
    }
    *mean = sum;
    return infinities;
}

void block_mean_merge(BlockMean *mean, BlockMean other)
{
    raise_to(mean, other.place);
    raise_to(&other, mean->place);
    mean->high += other.high;
    mean->low += other.low;
    mean->count += other.count;
    mean->has_plus_infinity |= other.has_plus_infinity;
    mean->has_minus_infinity |= other.has_minus_infinity;
}

/* Exact where the count divides the sum, so that blocks of equal values agree whatever their size.
 */
static double divide(int64_t sum, int32_t count)
{
    int64_t whole = sum / count;
    return (double)whole + (double)(sum % count) / count;
}

double block_mean_value(const BlockMean *mean)
{
    if (mean->count == 0)
        return mean->has_plus_infinity    ? HUGE_VAL
               : mean->has_minus_infinity ? -HUGE_VAL
                                          : (double)NAN;
    double units = divide(mean->high, mean->count) + divide(mean->low, mean->count) / BASE;
    return units * power_of_two(unit_exponent(mean->place));
}
