/* The instructions behind operators and functions, in the common subset of C and OpenCL C. */

#define TEST(Type, name, value)                    \
    FUNCTION u8 name(Check *check, Type a, Type b) \
    {                                              \
        return (value);                            \
    }

/* `less` and `equal` are expressions in a and b. */
#define ORDER(Type, suffix, less, equal)                                   \
    TEST(Type, less_##suffix, less)                                        \
    TEST(Type, equal_##suffix, equal)                                      \
    TEST(Type, less_equal_##suffix, (less) || (equal))                     \
    FUNCTION Type select_##suffix(Check *check, u8 choice, Type a, Type b) \
    {                                                                      \
        return choice ? a : b;                                             \
    }

/* Truth values: any byte but 0 is true. */

UNARY(u8, not_u8, u8, a == 0)
TEST(u8, and_u8, (a != 0) & (b != 0))
TEST(u8, or_u8, (a | b) != 0)
TEST(u8, xor_u8, (a != 0) != (b != 0))

/* Passes on whether an element is missing. One that is not must differ from the fill value. */
FUNCTION u8 reserve_fill(Check *check, u8 is_missing, u8 equals_fill)
{
    fault_if(check, (is_missing == 0) & (equals_fill != 0), FAULT_RESERVED);
    return is_missing;
}

FUNCTION u32 check_label(Check *check, u32 label, u8 is_too_large)
{
    fault_if(check, is_too_large != 0, FAULT_LABEL);
    return label;
}

/* Checks a label and makes it an int32 in one step. One that has no group becomes -1. */
FUNCTION u32 check_long_label(Check *check, i64 label, i64 groups)
{
    fault_if(check, label >= groups, FAULT_LABEL);
    return (u32)((u64)label < (u64)groups ? label : -1);
}

FUNCTION u32 check_index(Check *check, u32 index, u8 is_outside)
{
    fault_if(check, is_outside != 0, FAULT_INDEX);
    return index;
}

/* Integers. The i64 forms are used only where the operands' types rule out overflow. */

ORDER(i64, i64, a < b, a == b)
BINARY(i64, add_i64, a + b)
BINARY(i64, subtract_i64, a - b)
BINARY(i64, multiply_i64, (a * b))
BINARY(i64, and_i64, (a & b))
BINARY(i64, or_i64, a | b)
BINARY(i64, xor_i64, a ^ b)
BINARY(i64, minimum_i64, a < b ? a : b)
BINARY(i64, maximum_i64, a < b ? b : a)
UNARY(i64, abs_i64, i64, a < 0 ? -a : a)

/* Adds the bits up in fields of 2, 4 and 8, which vectorises, and then the bytes. */
FUNCTION u8 population_count(Check *check, u64 a)
{
    a -= a >> 1 & 0x5555555555555555UL;
    a = (a & 0x3333333333333333UL) + (a >> 2 & 0x3333333333333333UL);
    a = (a + (a >> 4)) & 0x0F0F0F0F0F0F0F0FUL;
    return (u8)(a * 0x0101010101010101UL >> 56);
}

FUNCTION i64 floor_divide_i64(Check *check, i64 a, i64 b)
{
    fault_if(check, b == 0, FAULT_DIVISION_BY_ZERO);
    i64 quotient = a / (b ? b : 1);
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

BINARY(i64, remainder_i64, a - floor_divide_i64(check, a, b) * b)

/* For magnitudes up to 2^30. A float64 quotient of those has the right floor, and vectorises. */
FUNCTION i64 floor_divide_short(Check *check, i64 a, i64 b)
{
#if HAS_FLOAT64
    fault_if(check, b == 0, FAULT_DIVISION_BY_ZERO);
    return (int)floor((f64)(int)a / (f64)((int)b | ((int)b == 0)));
#else
    return floor_divide_i64(check, a, b);
#endif
}

BINARY(i64, remainder_short, (int)a - (i64)(int)floor_divide_short(check, a, b) * (int)b)

FUNCTION i64 shift_right_i64(Check *check, i64 a, i64 b)
{
    fault_if(check, b < 0, FAULT_NEGATIVE_COUNT);
    return a >> ((u64)b < 63 ? b : 63);
}

ORDER(Wide, wide, a.high < b.high || (a.high == b.high && a.low < b.low),
      a.high == b.high && a.low == b.low)
BINARY(Wide, add_wide, make_wide(a.low + b.low, a.high + b.high + (a.low + b.low < a.low)))
BINARY(Wide, subtract_wide, make_wide(a.low - b.low, a.high - b.high - (a.low < b.low)))
BINARY(Wide, and_wide, make_wide((a.low & b.low), (a.high & b.high)))
BINARY(Wide, or_wide, make_wide(a.low | b.low, a.high | b.high))
BINARY(Wide, xor_wide, make_wide(a.low ^ b.low, a.high ^ b.high))
BINARY(Wide, minimum_wide, less_wide(check, a, b) ? a : b)
BINARY(Wide, maximum_wide, less_wide(check, a, b) ? b : a)

FUNCTION Wide abs_wide(Check *check, Wide a)
{
    return make_wide(wide_magnitude(a), 0);
}

FUNCTION Wide multiply_wide(Check *check, Wide a, Wide b)
{
    u64 x = wide_magnitude(a);
    u64 y = wide_magnitude(b);
    return signed_wide((a.high < 0) != (b.high < 0), x * y, high_product(x, y) != 0);
}

FUNCTION Wide floor_divide_wide(Check *check, Wide a, Wide b)
{
    u64 x = wide_magnitude(a);
    u64 y = wide_magnitude(b);
    fault_if(check, y == 0, FAULT_DIVISION_BY_ZERO);
    u64 quotient = x / (y ? y : 1);
    bool negative = (a.high < 0) != (b.high < 0);
    return signed_wide(negative, quotient + (negative && quotient * y != x), false);
}

FUNCTION Wide remainder_wide(Check *check, Wide a, Wide b)
{
    u64 y = wide_magnitude(b);
    fault_if(check, y == 0, FAULT_DIVISION_BY_ZERO);
    u64 rest = wide_magnitude(a) % (y ? y : 1);
    return signed_wide(b.high < 0, rest && (a.high < 0) != (b.high < 0) ? y - rest : rest, false);
}

FUNCTION Wide power_wide(Check *check, Wide a, Wide b)
{
    fault_if(check, b.high < 0, FAULT_NEGATIVE_COUNT);
    u64 result = 1;
    u64 square = wide_magnitude(a);
    bool exceeds = false;
    for (u64 rest = b.low; rest; rest >>= 1) {
        u64 factor = rest & 1 ? square : 1;
        exceeds |= high_product(result, factor) != 0 || (rest > 1 && square >> 32 != 0);
        result *= factor;
        square *= square;
    }
    return signed_wide(a.high < 0 && (b.low & 1), result, exceeds);
}

FUNCTION Wide shift_left_wide(Check *check, Wide a, Wide b)
{
    fault_if(check, b.high < 0, FAULT_NEGATIVE_COUNT);
    u64 x = wide_magnitude(a);
    u64 shifted = b.low < 64 ? x << b.low : 0;
    return signed_wide(a.high < 0, shifted, shifted >> (b.low & 63) != x);
}

/* Marks a result as beyond the exact range if an operand was. */
FUNCTION Wide taint_wide(Check *check, Wide result, Wide a, Wide b)
{
    return wide_is_exact(a) && wide_is_exact(b) ? result : make_wide(0, 1);
}

FUNCTION Wide shift_right_wide(Check *check, Wide a, Wide b)
{
    fault_if(check, b.high < 0, FAULT_NEGATIVE_COUNT);
    u64 sign = (u64)a.high;
    return make_wide((b.low < 64 ? (a.low ^ sign) >> b.low : 0) ^ sign, a.high);
}

/* Floats. */

#define LIBRARY_FUNCTION(F, name) UNARY(F, name##_##F, F, name(a))

#define FLOAT_ARITHMETIC(F, sign_bit)                                                    \
    ORDER(F, F, a < b, a == b)                                                           \
    BINARY(F, add_##F, settle_##F(a + b, a, b))                                          \
    BINARY(F, subtract_##F, settle_##F(a - b, a, b))                                     \
    BINARY(F, multiply_##F, settle_##F(a *b, a, b))                                      \
    BINARY(F, divide_##F, settle_##F(a / b, a, b))                                       \
    BINARY(F, minimum_##F, a < b || isnan(a) ? a : b)                                    \
    BINARY(F, maximum_##F, a > b || isnan(a) ? a : b)                                    \
    BINARY(F, pow_##F, pow(a, b))                                                        \
    BINARY(F, atan2_##F, atan2(a, b))                                                    \
    BINARY(F, hypot_##F, hypotenuse_##F(a, b))                                           \
    UNARY(F, sqrt_##F, F, settle_##F(sqrt(a), a, a))                                     \
    UNARY(F, negative_##F, F, F##_from_bits(bits_of_##F(a) ^ (sign_bit)))                \
    UNARY(F, abs_##F, F, F##_from_bits(bits_of_##F(a) & ~(sign_bit)))                    \
    UNARY(F, sign_##F, F, a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a)                       \
    UNARY(u8, isnan_##F, F, isnan(a) != 0)                                               \
    UNARY(u8, isinf_##F, F, fabs(a) == (F)INFINITY)                                      \
    UNARY(u8, isfinite_##F, F, fabs(a) < (F)INFINITY)                                    \
    LIBRARY_FUNCTION(F, floor)                                                           \
    LIBRARY_FUNCTION(F, ceil)                                                            \
    LIBRARY_FUNCTION(F, trunc)                                                           \
    LIBRARY_FUNCTION(F, rint)                                                            \
    LIBRARY_FUNCTION(F, cbrt)                                                            \
    LIBRARY_FUNCTION(F, exp)                                                             \
    LIBRARY_FUNCTION(F, expm1)                                                           \
    LIBRARY_FUNCTION(F, log)                                                             \
    LIBRARY_FUNCTION(F, log1p)                                                           \
    LIBRARY_FUNCTION(F, log2)                                                            \
    LIBRARY_FUNCTION(F, log10)                                                           \
    LIBRARY_FUNCTION(F, sin)                                                             \
    LIBRARY_FUNCTION(F, cos)                                                             \
    LIBRARY_FUNCTION(F, tan)                                                             \
    LIBRARY_FUNCTION(F, asin)                                                            \
    LIBRARY_FUNCTION(F, acos)                                                            \
    LIBRARY_FUNCTION(F, atan)                                                            \
    LIBRARY_FUNCTION(F, sinh)                                                            \
    LIBRARY_FUNCTION(F, cosh)                                                            \
    LIBRARY_FUNCTION(F, tanh)                                                            \
    LIBRARY_FUNCTION(F, asinh)                                                           \
    LIBRARY_FUNCTION(F, acosh)                                                           \
    LIBRARY_FUNCTION(F, atanh)                                                           \
    LIBRARY_FUNCTION(F, erf)                                                             \
    /* As in Python, a remainder has the divisor's sign, and the quotient matches it. */ \
    FUNCTION F remainder_##F(Check *check, F a, F b)                                     \
    {                                                                                    \
        F rest = fmod(a, b);                                                             \
        return rest == 0 ? copysign((F)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;  \
    }                                                                                    \
    FUNCTION F floor_divide_##F(Check *check, F a, F b)                                  \
    {                                                                                    \
        F rest = fmod(a, b);                                                             \
        F near = (a - rest) / b - (F)(rest != 0 && (rest < 0) != (b < 0));               \
        F whole = floor(near) + (F)(near - floor(near) > (F)0.5F);                       \
        return b == 0 ? a / b : near == 0 ? copysign((F)0, a / b) : whole;               \
    }

FLOAT_ARITHMETIC(f32, (u32)1 << 31)

#if HAS_FLOAT64
FLOAT_ARITHMETIC(f64, (u64)1 << 63)

FUNCTION f64 exact_or_estimate(Check *check, Wide a, f64 estimate)
{
    return wide_is_exact(a) ? wide_to_f64(check, a) : estimate;
}

/* What float64 loses of an integer. */
FUNCTION f64 rounding_loss(Check *check, Wide a)
{
    f64 rounded = wide_to_f64(check, a);
    return (f64)(i64)(a.low - round_f64(check, rounded).low);
}
#endif
