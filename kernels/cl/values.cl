/* The compound values of programs, in the common subset of C and OpenCL C. */

/* A 128-bit two's complement integer. Only -2^63 to 2^64 - 1 is exact: beyond that range the sign
 * and the low 64 bits are still right, which is all that saturating and wrapping need. */
typedef struct {
    u64 low;
    i64 high;
} Wide;

/* A 192-bit two's complement integer: room for any sum of 64-bit products. */
typedef struct {
    u64 low;
    u64 middle;
    u64 high;
} Triple;

/* The stored bits of a complex128. Those of a complex64 are a u64, with the real part low. */
typedef struct {
    u64 real;
    u64 imag;
} Pair;

/* One factor of an exact product: magnitude * 2^shift, in units of its type's smallest value. */
typedef struct {
    u64 magnitude;
    u32 shift;
    u32 flags;
} Unpacked;

enum { UNPACKED_NEGATIVE = 1, UNPACKED_INFINITE = 2, UNPACKED_NAN = 4 };

/* An exact sum is an array of i64: these counts, then limbs of which each weighs 2^32 times the
 * one before. A limb takes 2^31 additions before its carry must be passed on. */
enum { SUM_NANS, SUM_POSITIVE_INFINITIES, SUM_NEGATIVE_INFINITIES, SUM_FIRST_LIMB };

FUNCTION Wide make_wide(u64 low, i64 high)
{
    Wide wide = {low, high};
    return wide;
}

FUNCTION Pair make_pair(u64 real, u64 imag)
{
    Pair pair = {real, imag};
    return pair;
}

FUNCTION Wide signed_wide(bool negative, u64 magnitude, bool exceeds_64_bits)
{
    i64 high = exceeds_64_bits;
    return negative ? make_wide(-magnitude, ~high + (magnitude == 0)) : make_wide(magnitude, high);
}

FUNCTION u64 wide_magnitude(Wide a)
{
    return a.high < 0 ? -a.low : a.low;
}

FUNCTION bool wide_is_exact(Wide a)
{
    return a.high == 0 || (a.high == -1 && a.low >> 63);
}

FUNCTION Triple triple_add(Triple a, Triple b)
{
    Triple sum = {a.low + b.low, a.middle + b.middle, a.high + b.high};
    u64 carry = sum.low < a.low;
    sum.high += sum.middle < a.middle;
    sum.middle += carry;
    sum.high += sum.middle < carry;
    return sum;
}

FUNCTION Triple triple_product(u64 a, bool a_signed, u64 b, bool b_signed)
{
    u64 middle = high_product(a, b) - (a_signed && a >> 63 ? b : 0) - (b_signed && b >> 63 ? a : 0);
    Triple product = {a * b, middle, a_signed || b_signed ? -(middle >> 63) : 0};
    return product;
}

FUNCTION Unpacked unpack_float(u64 bits, int fraction_bits, int exponent_bits)
{
    u32 all_ones = (1U << exponent_bits) - 1;
    u32 exponent = (u32)(bits >> fraction_bits) & all_ones;
    u64 fraction = bits & (((u64)1 << fraction_bits) - 1);
    u32 normal = exponent != 0;
    Unpacked parts = {fraction | (u64)normal << fraction_bits, exponent - normal,
                      (u32)(bits >> (fraction_bits + exponent_bits))};
    if (exponent == all_ones)
        parts.flags |= fraction ? UNPACKED_NAN : UNPACKED_INFINITE;
    return parts;
}

FUNCTION Unpacked unpack_f32(f32 a)
{
    return unpack_float(bits_of_f32(a), 23, 8);
}

#if HAS_FLOAT64
FUNCTION Unpacked unpack_f64(f64 a)
{
    return unpack_float(bits_of_f64(a), 52, 11);
}
#endif

FUNCTION Unpacked unpack_Wide(Wide a)
{
    Unpacked parts = {wide_magnitude(a), 0, a.high < 0 ? UNPACKED_NEGATIVE : 0};
    return parts;
}

FUNCTION Unpacked unpack_i64(i64 a)
{
    return unpack_Wide(make_wide((u64)a, a < 0 ? -1 : 0));
}

FUNCTION void sum_add_product(i64 *sum, Unpacked a, Unpacked b)
{
    u32 negative = (a.flags ^ b.flags) & UNPACKED_NEGATIVE;
    if ((a.flags | b.flags) > UNPACKED_NEGATIVE) {
        bool is_nan = (a.flags | b.flags) & UNPACKED_NAN || !a.magnitude || !b.magnitude;
        sum[is_nan ? SUM_NANS : SUM_POSITIVE_INFINITIES + negative]++;
        return;
    }
    u64 low = a.magnitude * b.magnitude;
    u64 high = high_product(a.magnitude, b.magnitude);
    u32 shift = (a.shift + b.shift) % 32;
    i64 *limb = sum + SUM_FIRST_LIMB + (a.shift + b.shift) / 32;
    i64 sign = 1 - 2 * (i64)negative;
    u64 bottom = low << shift;
    u64 middle = high << shift | low >> 32 >> (32 - shift);
    limb[0] += sign * (i64)(u32)bottom;
    limb[1] += sign * (i64)(bottom >> 32);
    limb[2] += sign * (i64)(u32)middle;
    if (high) {
        limb[3] += sign * (i64)(middle >> 32);
        limb[4] += sign * (i64)(high >> 32 >> (32 - shift));
    }
}
