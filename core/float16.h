/* IEEE's half precision, for which C11 has no type. */
#ifndef CORE_FLOAT16_H
#define CORE_FLOAT16_H

#include "core/sizes.h"

#include <math.h>

/* The least positive value is 2^FLOAT16_UNIT. */
enum { FLOAT16_DIGITS = 11, FLOAT16_UNIT = -24, FLOAT16_LARGEST = 65504 };

static inline double float16_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent ? ldexp(fraction + 1024, exponent - 1 + FLOAT16_UNIT)
                           : ldexp(fraction, FLOAT16_UNIT);
    size = exponent < 31 ? size : fraction ? (double)NAN : HUGE_VAL;
    return bits >> 15 ? -size : size;
}

/* Rounds to its digits, but not to its range: the result may exceed FLOAT16_LARGEST. */
static inline double float16_round(double value)
{
    int exponent;
    frexp(value, &exponent);
    int unit = (int)max64(exponent - FLOAT16_DIGITS, FLOAT16_UNIT);
    return ldexp(rint(ldexp(value, -unit)), unit);
}

/* Of a value that has been rounded to float16. */
static inline uint64_t float16_bits(double value)
{
    enum { SIGN = 0x8000, INFINITE = 0x7c00, QUIET_NAN = 0x7e00 };
    uint64_t sign = signbit(value) ? SIGN : 0;
    if (!isnormal(value))
        return sign | (isnan(value) ? QUIET_NAN : isinf(value) ? INFINITE : 0);
    int unit = (int)max64(ilogb(value) + 1 - FLOAT16_DIGITS, FLOAT16_UNIT);
    /* The leading digit carries into the exponent. */
    return sign | (((uint64_t)(unit - FLOAT16_UNIT) << (FLOAT16_DIGITS - 1)) +
                   (uint64_t)ldexp(fabs(value), -unit));
}

#endif
