/* IEEE 754 arithmetic on the bits of floats, in integers alone, for devices whose own falls short.
 * Results are rounded to nearest, and NaNs have the bits that x86 gives. In the common subset of C
 * and OpenCL C. */

/* A format is the bits of its fraction, and of its exponent. */
#define SINGLE 23, 8
#define DOUBLE 52, 11
#define FORMAT int fraction, int exponent
#define SAME fraction, exponent

#define SIGN_BIT ((u64)1 << (fraction + exponent))
#define QUIET_BIT ((u64)1 << (fraction - 1))
#define INFINITE_BITS (SIGN_BIT - ((u64)1 << fraction))
#define INVALID_BITS (SIGN_BIT | INFINITE_BITS | QUIET_BIT)
#define BIAS ((1 << (exponent - 1)) - 1)
#define MAGNITUDE_OF(a) ((a) & (SIGN_BIT - 1))

/* digits * 2^power */
typedef struct {
    u64 digits;
    int power;
} Scaled;

/* Of a finite float other than 0. The first of its digits is in the top bit. */
FUNCTION Scaled soft_unpack(u64 a, FORMAT)
{
    Unpacked parts = unpack_float(a, SAME);
    int zeros = (int)clz(parts.magnitude);
    Scaled scaled = {parts.magnitude << zeros, (int)parts.shift - zeros - (BIAS - 1 + fraction)};
    return scaled;
}

/* Digits that were lost must have left a 1 in the last place, two or more below those that stay. */
FUNCTION u64 soft_round(bool negative, u64 digits, int power, FORMAT)
{
    u64 sign = negative ? SIGN_BIT : 0;
    int zeros = (int)clz(digits | 1);
    int biased = power - zeros + 63 + BIAS;
    int dropped = 63 - fraction + (biased < 1 ? 1 - biased : 0);
    if (digits == 0 || dropped > 64)
        return sign;
    if (biased > 2 * BIAS)
        return sign | INFINITE_BITS;
    u64 kept = digits << zeros >> 1 >> (dropped - 1);
    u64 rest = digits << zeros << (64 - dropped);
    kept += (rest | (kept & 1)) > (u64)1 << 63;
    return sign | (kept + ((u64)(biased < 1 ? 0 : biased - 1) << fraction));
}

FUNCTION bool soft_isnan(u64 a, FORMAT)
{
    return MAGNITUDE_OF(a) > INFINITE_BITS;
}

FUNCTION bool soft_unordered(u64 a, u64 b, FORMAT)
{
    return soft_isnan(a, SAME) || soft_isnan(b, SAME);
}

FUNCTION u64 soft_first_nan(u64 a, u64 b, FORMAT)
{
    return (soft_isnan(a, SAME) ? a : b) | QUIET_BIT;
}

/* Sorts as the numbers do, and is the same for both zeros. */
FUNCTION u64 soft_key(u64 a, FORMAT)
{
    return a & SIGN_BIT ? SIGN_BIT - MAGNITUDE_OF(a) : SIGN_BIT + a;
}

FUNCTION bool soft_less(u64 a, u64 b, FORMAT)
{
    return !soft_unordered(a, b, SAME) && soft_key(a, SAME) < soft_key(b, SAME);
}

FUNCTION bool soft_equal(u64 a, u64 b, FORMAT)
{
    return !soft_unordered(a, b, SAME) && soft_key(a, SAME) == soft_key(b, SAME);
}

FUNCTION u64 soft_add(u64 a, u64 b, FORMAT)
{
    if (soft_unordered(a, b, SAME))
        return soft_first_nan(a, b, SAME);
    u64 large = MAGNITUDE_OF(a) < MAGNITUDE_OF(b) ? b : a;
    u64 small = a ^ b ^ large;
    if ((a ^ b) == SIGN_BIT)
        return MAGNITUDE_OF(a) == INFINITE_BITS ? INVALID_BITS : 0;
    if (MAGNITUDE_OF(large) == INFINITE_BITS || MAGNITUDE_OF(small) == 0)
        return large;
    Scaled x = soft_unpack(large, SAME);
    Scaled y = soft_unpack(small, SAME);
    int apart = x.power - y.power < 62 ? x.power - y.power + 1 : 63;
    u64 aligned = y.digits >> apart | (y.digits << (64 - apart) != 0);
    u64 sum = (a ^ b) & SIGN_BIT ? (x.digits >> 1) - aligned : (x.digits >> 1) + aligned;
    return soft_round((large & SIGN_BIT) != 0, sum, x.power + 1, SAME);
}

FUNCTION u64 soft_subtract(u64 a, u64 b, FORMAT)
{
    return soft_add(a, soft_isnan(b, SAME) ? b : b ^ SIGN_BIT, SAME);
}

FUNCTION u64 soft_multiply(u64 a, u64 b, FORMAT)
{
    u64 sign = (a ^ b) & SIGN_BIT;
    bool has_zero = MAGNITUDE_OF(a) == 0 || MAGNITUDE_OF(b) == 0;
    if (soft_unordered(a, b, SAME))
        return soft_first_nan(a, b, SAME);
    if (MAGNITUDE_OF(a) == INFINITE_BITS || MAGNITUDE_OF(b) == INFINITE_BITS)
        return has_zero ? INVALID_BITS : sign | INFINITE_BITS;
    if (has_zero)
        return sign;
    Scaled x = soft_unpack(a, SAME);
    Scaled y = soft_unpack(b, SAME);
    u64 product = high_product(x.digits, y.digits) | (x.digits * y.digits != 0);
    return soft_round(sign != 0, product, x.power + y.power + 64, SAME);
}

FUNCTION u64 soft_divide(u64 a, u64 b, FORMAT)
{
    u64 sign = (a ^ b) & SIGN_BIT;
    bool is_infinite = MAGNITUDE_OF(a) == INFINITE_BITS || MAGNITUDE_OF(b) == 0;
    bool is_zero = MAGNITUDE_OF(a) == 0 || MAGNITUDE_OF(b) == INFINITE_BITS;
    if (soft_unordered(a, b, SAME))
        return soft_first_nan(a, b, SAME);
    if (is_infinite || is_zero)
        return is_infinite && is_zero ? INVALID_BITS : is_zero ? sign : sign | INFINITE_BITS;
    Scaled x = soft_unpack(a, SAME);
    Scaled y = soft_unpack(b, SAME);
    u64 rest = x.digits >> (63 - fraction);
    u64 divisor = y.digits >> (63 - fraction);
    u64 quotient = 0;
    int places = 0;
    for (int step = 62 - fraction; places < fraction + 4; places += step) {
        u64 next = (rest << step) / divisor;
        rest = (rest << step) - next * divisor;
        quotient = (quotient << step) + next;
    }
    return soft_round(sign != 0, quotient | (rest != 0), x.power - y.power - places, SAME);
}

FUNCTION u64 soft_sqrt(u64 a, FORMAT)
{
    if (soft_isnan(a, SAME))
        return a | QUIET_BIT;
    if (MAGNITUDE_OF(a) == 0 || a >= INFINITE_BITS)
        return a > SIGN_BIT ? INVALID_BITS : a;
    Scaled x = soft_unpack(a, SAME);
    int odd = x.power & 1;
    u64 digits = x.digits >> odd;
    u64 root = 0;
    u64 rest = 0;
    for (int place = 0; place < fraction + 2; place++) {
        rest = rest << 2 | digits >> 62;
        digits <<= 2;
        bool fits = rest > root << 2;
        rest -= fits ? root << 2 | 1 : 0;
        root = root << 1 | fits;
    }
    return soft_round(false, root << 1 | (rest != 0), (x.power + odd) / 2 + 29 - fraction, SAME);
}

/* To the format with `to_fraction` and `to_exponent`. */
FUNCTION u64 soft_convert(u64 a, FORMAT, int to_fraction, int to_exponent)
{
    u64 sign = a >> (fraction + exponent) << (to_fraction + to_exponent);
    if (MAGNITUDE_OF(a) == 0)
        return sign;
    if (MAGNITUDE_OF(a) >= INFINITE_BITS) {
        u64 payload = soft_isnan(a, SAME) ? (a | QUIET_BIT) << (64 - fraction) : 0;
        return sign | (((u64)1 << to_exponent) - 1) << to_fraction | payload >> (64 - to_fraction);
    }
    Scaled x = soft_unpack(a, SAME);
    return soft_round(sign != 0, x.digits, x.power, to_fraction, to_exponent);
}

#undef FORMAT
#undef SAME
#undef SIGN_BIT
#undef QUIET_BIT
#undef INFINITE_BITS
#undef INVALID_BITS
#undef BIAS
#undef MAGNITUDE_OF
