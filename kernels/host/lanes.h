/* The instructions that only the host's narrowed programs use; see narrowing.h. A lane holds the
 * low bits of an integer. Where the sign matters, `sign` is the lane's top bit if the integers are
 * two's complement, and else 0. */
#ifndef KERNELS_HOST_LANES_H
#define KERNELS_HOST_LANES_H

#include "kernels/arithmetic.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define LANE_FUNCTION(Result, name, L, value)            \
    FUNCTION Result name(Check *check, L a, L b, L sign) \
    {                                                    \
        return (Result)(value);                          \
    }

/* C shifts narrow integers as int, and so would the vector unit. A product stays in 16 bits. */
#define shift_u8(a, count) ((u8)((u16)((a) * (u16)(256 >> (count))) >> 8))
#define shift_u16(a, count) ((u16)((a) >> ((count)&15)))
#define shift_u32(a, count) ((a) >> (count))
#define shift_u64 shift_u32

#define LANE_ARITHMETIC(L)                                                                    \
    BINARY(L, add_in_##L, (L)(a + b))                                                         \
    BINARY(L, subtract_in_##L, (L)(a - b))                                                    \
    BINARY(L, multiply_in_##L, (L)(1U * a * b))                                               \
    BINARY(L, and_in_##L, (a & b))                                                            \
    BINARY(L, or_in_##L, a | b)                                                               \
    BINARY(L, xor_in_##L, a ^ b)                                                              \
    TEST(L, equal_in_##L, a == b)                                                             \
    UNARY(u8, nonzero_in_##L, L, a != 0)                                                      \
    LANE_FUNCTION(u8, less_in_##L, L, (L)(a ^ sign) < (L)(b ^ sign))                          \
    LANE_FUNCTION(L, minimum_in_##L, L, (L)(a ^ sign) < (L)(b ^ sign) ? a : b)                \
    LANE_FUNCTION(L, maximum_in_##L, L, (L)(a ^ sign) < (L)(b ^ sign) ? b : a)                \
    LANE_FUNCTION(L, shift_right_in_##L, L, shift_##L((L)(a ^ sign), b) - shift_##L(sign, b)) \
    FUNCTION L select_in_##L(Check *check, u8 choice, L a, L b)                               \
    {                                                                                         \
        return choice ? a : b;                                                                \
    }                                                                                         \
    FUNCTION L require_within_in_##L(Check *check, L a, L lowest, L span)                     \
    {                                                                                         \
        fault_if(check, (L)(a - lowest) > span, FAULT_OVERFLOW);                              \
        return a;                                                                             \
    }

LANE_ARITHMETIC(u8)
LANE_ARITHMETIC(u16)
LANE_ARITHMETIC(u32)
LANE_ARITHMETIC(u64)

/* With `sign` as `flip` and its negative as `base`, widening keeps the integer. */
#define LANE_CONVERSIONS(Narrow, Broad)                                                 \
    UNARY(Narrow, Broad##_to_##Narrow, Broad, a)                                        \
    FUNCTION Broad Narrow##_to_##Broad(Check *check, Narrow a, Narrow flip, Broad base) \
    {                                                                                   \
        return (Broad)((Narrow)(a ^ flip) + base);                                      \
    }

LANE_CONVERSIONS(u8, u16)
LANE_CONVERSIONS(u8, u32)
LANE_CONVERSIONS(u8, u64)
LANE_CONVERSIONS(u16, u32)
LANE_CONVERSIONS(u16, u64)
LANE_CONVERSIONS(u32, u64)

/* Below these magnitudes a float's quotient has the right floor. The second is also the limit of
 * the `medium` instructions, which convert by way of the bits of 1.5 * 2^52 plus the integer. */
enum { F32_QUOTIENT_BITS = 23, MEDIUM_BITS = 51 };
#define MEDIUM_OFFSET 0x1.8p52

UNARY(i64, low_of_wide, Wide, a.low)
UNARY(f32, int_to_f32, u32, (int32_t)a)
UNARY(f64, int_to_f64, u32, (int32_t)a)
UNARY(u32, f32_to_int, f32, (int32_t)a)
UNARY(u32, f64_to_int, f64, (int32_t)a)
UNARY(f64, medium_to_f64, i64, f64_from_bits((u64)a + bits_of_f64(MEDIUM_OFFSET)) - MEDIUM_OFFSET)

FUNCTION u32 fit_int_f32(Check *check, f32 a, f32 lowest, f32 highest)
{
    return (u32)fit_short_f32(check, a, lowest, highest);
}

FUNCTION u32 fit_int_f64(Check *check, f64 a, f64 lowest, f64 highest)
{
    return (u32)fit_short_f64(check, a, lowest, highest);
}

/* The quick form is right unless it sets bits of `misses`. */
#define FIT_LONG(F)                                                                          \
    FUNCTION i64 fit_long_##F(Check *check, F a, i64 lowest, u64 highest)                    \
    {                                                                                        \
        return fit_wide(check, round_##F(check, a), lowest, highest);                        \
    }                                                                                        \
    FUNCTION i64 quick_fit_long_##F(u64 *misses, F a, i64 lowest, u64 highest)               \
    {                                                                                        \
        const i64 limit = INT64_C(1) << MEDIUM_BITS;                                         \
        i64 least = lowest > -limit ? lowest : -limit;                                       \
        u64 most = highest < (u64)limit ? highest : (u64)limit;                              \
        u64 bits = bits_of_f64((f64)a + MEDIUM_OFFSET);                                      \
        u64 whole = bits - bits_of_f64(MEDIUM_OFFSET);                                       \
        u64 outside = (whole - (u64)least) | (most - whole);                                 \
        *misses |= (bits ^ bits_of_f64(MEDIUM_OFFSET)) >> (MEDIUM_BITS + 1) | outside >> 63; \
        return (i64)whole;                                                                   \
    }

FIT_LONG(f32)
FIT_LONG(f64)

/* The square of a complex number's magnitude, without a loop for each of its five steps. */
#define SQUARED(name, Bits, F)                                        \
    FUNCTION F squared_##name(Check *check, Bits a)                   \
    {                                                                 \
        F real = real_##name(check, a), imag = imag_##name(check, a); \
        return real * real + imag * imag;                             \
    }

SQUARED(complex64, u64, f32)
SQUARED(complex128, Pair, f64)

FUNCTION u32 floor_divide_int(Check *check, u32 a, u32 b)
{
    fault_if(check, b == 0, FAULT_DIVISION_BY_ZERO);
    return f32_to_int(check, floor(int_to_f32(check, a) / int_to_f32(check, b | (b == 0))));
}

FUNCTION i64 floor_divide_medium(Check *check, i64 a, i64 b)
{
    fault_if(check, b == 0, FAULT_DIVISION_BY_ZERO);
    f64 whole = floor(medium_to_f64(check, a) / medium_to_f64(check, b | (b == 0)));
    return (i64)(bits_of_f64(whole + MEDIUM_OFFSET) - bits_of_f64(MEDIUM_OFFSET));
}

#pragma GCC diagnostic pop

#endif
