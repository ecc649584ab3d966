/* Small arithmetic on 64-bit sizes. */
#ifndef CORE_SIZES_H
#define CORE_SIZES_H

#include <stdint.h>

#define KIB (INT64_C(1) << 10)
#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)
#define HUGE_PAGE (2 * MIB)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* `low` wins if it exceeds `high`. */
static inline int64_t clamp64(int64_t value, int64_t low, int64_t high)
{
    return max64(low, min64(value, high));
}

static inline int64_t divide_up(int64_t value, int64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline int64_t round_to_nearest(int64_t value, int64_t multiple)
{
    return (value + multiple / 2) / multiple * multiple;
}

/* The greatest common divisor of two numbers that are not negative. */
static inline int64_t common_divisor(int64_t a, int64_t b)
{
    while (b > 0) {
        int64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* The least common multiple, or `cap` if that is smaller. */
static inline int64_t common_multiple(int64_t a, int64_t b, int64_t cap)
{
    int64_t divisor = common_divisor(a, b);
    int64_t multiple;
    return __builtin_mul_overflow(a / divisor, b, &multiple) ? cap : min64(multiple, cap);
}

#endif
