/* The instructions that turn one kind of value into another, in the common subset of C and OpenCL
 * C. */

enum { OVERFLOW_ERROR, OVERFLOW_WRAP, OVERFLOW_SATURATE };
enum {
    FAULT_NONE,
    FAULT_OVERFLOW,
    FAULT_NAN_TO_INTEGER,
    FAULT_INTERMEDIATE,
    FAULT_DIVISION_BY_ZERO,
    FAULT_NEGATIVE_COUNT,
    FAULT_ONLY_NANS,
    FAULT_RESERVED,
    FAULT_LABEL,
    FAULT_NEGATIVE_WEIGHT,
    FAULT_INDEX,
    FAULT_KINDS
};

typedef struct {
    u32 overflow; /* what to do with a value that does not fit */
    u32 faults;   /* a bit for each kind so far; unlike a maximum, that vectorises */
} Check;

FUNCTION void fault_if(Check *check, bool condition, u32 fault)
{
    check->faults |= -(u32)condition & 1U << fault;
}

FUNCTION u32 worst_fault(const Check *check)
{
    u32 fault = FAULT_NONE;
    while (check->faults >> fault > 1)
        fault++;
    return fault;
}

/* Whether to use the nearest value that fits. */
FUNCTION bool saturates(Check *check, bool overflows)
{
    fault_if(check, overflows & (check->overflow == OVERFLOW_ERROR), FAULT_OVERFLOW);
    return overflows & (check->overflow == OVERFLOW_SATURATE);
}

#define UNARY(Result, name, A, value)       \
    FUNCTION Result name(Check *check, A a) \
    {                                       \
        return (Result)(value);             \
    }

#define BINARY(Type, name, value)                    \
    FUNCTION Type name(Check *check, Type a, Type b) \
    {                                                \
        return (value);                              \
    }

/* Stored bits to values. */

UNARY(u16, swap_u16, u16, a << 8 | a >> 8)
UNARY(u32, swap_u32, u32, (u32)swap_u16(check, (u16)a) << 16 | swap_u16(check, (u16)(a >> 16)))
UNARY(u64, swap_u64, u64, (u64)swap_u32(check, (u32)a) << 32 | swap_u32(check, (u32)(a >> 32)))
UNARY(i64, from_bool, u8, a != 0)
UNARY(i64, from_int8, u8, (a ^ 0x80) - 0x80)
UNARY(i64, from_int16, u16, (a ^ 0x8000) - 0x8000)
UNARY(i64, from_int32, u32, (int)a)
UNARY(i64, from_int64, u64, a)
UNARY(i64, from_uint8, u8, a)
UNARY(i64, from_uint16, u16, a)
UNARY(i64, from_uint32, u32, a)
UNARY(f32, from_float32, u32, f32_from_bits(a))

FUNCTION Wide from_uint64(Check *check, u64 a)
{
    return make_wide(a, 0);
}

FUNCTION f32 from_float16(Check *check, u16 a)
{
    u32 rest = a & 0x7fffU;
    u32 rebias = rest >= 0x7c00 ? 224 : 112;
    u32 bits = rest < 0x400 ? bits_of_f32((f32)rest * 0x1p-24F) : (rest << 13) + (rebias << 23);
    return f32_from_bits(bits | (a & 0x8000U) << 16);
}

FUNCTION Wide from_triple(Check *check, Triple a)
{
    bool small = a.middle == a.high && a.high + 1 <= 1;
    return make_wide(a.low, small ? (i64)a.high : a.high >> 63 ? -2 : 1);
}

/* Complex numbers. Only their parts need float64, so any device can copy and swap them. */

UNARY(u64, swap_complex64, u64,
      (u64)swap_u32(check, (u32)(a >> 32)) << 32 | swap_u32(check, (u32)a))
UNARY(f32, real_complex64, u64, f32_from_bits((u32)a))
UNARY(f32, imag_complex64, u64, f32_from_bits((u32)(a >> 32)))

FUNCTION u64 to_complex64(Check *check, f32 real, f32 imag)
{
    return (u64)bits_of_f32(imag) << 32 | bits_of_f32(real);
}

FUNCTION Pair swap_complex128(Check *check, Pair a)
{
    return make_pair(swap_u64(check, a.real), swap_u64(check, a.imag));
}

#if HAS_FLOAT64
UNARY(f64, real_complex128, Pair, f64_from_bits(a.real))
UNARY(f64, imag_complex128, Pair, f64_from_bits(a.imag))

FUNCTION Pair to_complex128(Check *check, f64 real, f64 imag)
{
    return make_pair(bits_of_f64(real), bits_of_f64(imag));
}
#endif

/* Integers. */

FUNCTION Wide i64_to_wide(Check *check, i64 a)
{
    return make_wide((u64)a, a < 0 ? -1 : 0);
}

FUNCTION Wide require_exact(Check *check, Wide a)
{
    fault_if(check, !wide_is_exact(a), FAULT_INTERMEDIATE);
    return a;
}

/* These give the low 64 bits of what to store in a type that spans `lowest` to `highest`. */
FUNCTION i64 fit_wide(Check *check, Wide a, i64 lowest, u64 highest)
{
    bool below = a.high < 0 && (!wide_is_exact(a) || (i64)a.low < lowest);
    bool above = a.high > 0 || (a.high == 0 && a.low > highest);
    return saturates(check, below || above) ? (below ? lowest : (i64)highest) : (i64)a.low;
}

FUNCTION i64 fit_i64(Check *check, i64 a, i64 lowest, u64 highest)
{
    i64 top = highest >> 63 ? (i64)(~(u64)0 >> 1) : (i64)highest;
    i64 within = a < lowest ? lowest : a;
    within = within > top ? top : within;
    return saturates(check, within != a) ? within : a;
}

UNARY(u8, to_u8, i64, a)
UNARY(u16, to_u16, i64, a)
UNARY(u32, to_u32, i64, a)
UNARY(u64, to_u64, i64, a)
UNARY(u8, nonzero_i64, i64, a != 0)
UNARY(u8, nonzero_wide, Wide, a.low != 0 || a.high != 0)
UNARY(u8, nonzero_u8, u8, a != 0)

/* Floats. */

/* Rounds the float64 with these bits to float16. */
FUNCTION u16 round_to_float16(Check *check, u64 bits)
{
    u32 sign = (u32)(bits >> 48) & 0x8000;
    Unpacked parts = unpack_float(bits, 52, 11);
    if (parts.flags > UNPACKED_NEGATIVE) {
        u32 payload = (u32)(parts.magnitude >> 42) & 0x3ff;
        return (u16)(sign | 0x7c00 | (parts.flags & UNPACKED_NAN && !payload ? 1 : payload));
    }
    int exponent = (int)parts.shift - 1008; /* 0 for the smallest normal float16 */
    int dropped = exponent < -12 ? 55 : exponent < 0 ? 42 - exponent : 42;
    u64 odd = parts.magnitude >> dropped & 1;
    u64 rounded = (parts.magnitude + ((u64)1 << (dropped - 1)) - 1 + odd) >> dropped;
    u32 result = (u32)rounded + ((u32)(exponent > 0 ? exponent : 0) << 10);
    if (result >= 0x7c00)
        result = saturates(check, true) ? 0x7bff : 0x7c00;
    return (u16)(sign | result);
}

/* The bits of the equal float64, made without float64. Subnormals come out wrong but tiny. */
FUNCTION u64 widen_bits(u32 bits)
{
    u64 rebias = (bits >> 23 & 0xff) == 0xff ? 0x700 : 0x380;
    return (u64)(bits >> 31) << 63 | (((u64)(bits & 0x7fffffff) << 29) + (rebias << 52));
}

/* A float of magnitude 2^63 or more, whose parts have the shift `unit` at 2^0. */
FUNCTION Wide huge_to_wide(Check *check, Unpacked parts, u32 unit, bool exceeds_64_bits)
{
    fault_if(check, parts.flags & UNPACKED_NAN, FAULT_NAN_TO_INTEGER);
    fault_if(check, parts.flags & UNPACKED_INFINITE && check->overflow == OVERFLOW_WRAP,
             FAULT_OVERFLOW);
    u64 low = parts.shift - unit < 64 ? parts.magnitude << (parts.shift - unit) : 0;
    return signed_wide(parts.flags & UNPACKED_NEGATIVE, low, exceeds_64_bits);
}

/* The `short` forms are for magnitudes under 2^31, which vector units can convert. */
#define FLOAT_CONVERSIONS(F, unit)                                                    \
    UNARY(F, short_to_##F, i64, (int)a)                                               \
    UNARY(i64, F##_to_short, F, (int)a)                                               \
    UNARY(F, i64_to_##F, i64, a)                                                      \
    UNARY(F, wide_to_##F, Wide, a.high < 0 ? (F)(i64)a.low : (F)a.low)                \
    UNARY(u8, nonzero_##F, F, a != 0)                                                 \
    FUNCTION Wide round_##F(Check *check, F a)                                        \
    {                                                                                 \
        return fabs(a) < (F)0x1p63F                                                   \
                   ? i64_to_wide(check, (i64)rint(a))                                 \
                   : huge_to_wide(check, unpack_##F(a), unit, fabs(a) >= (F)0x1p64F); \
    }                                                                                 \
    /* Rounds and fits at once, but cannot wrap. */                                   \
    FUNCTION i64 fit_short_##F(Check *check, F a, F lowest, F highest)                \
    {                                                                                 \
        F whole = rint(a);                                                            \
        F above = whole > lowest ? whole : lowest;                                    \
        F within = above < highest ? above : highest;                                 \
        saturates(check, within != whole);                                            \
        fault_if(check, isnan(a), FAULT_NAN_TO_INTEGER);                              \
        return (int)within;                                                           \
    }

FLOAT_CONVERSIONS(f32, 149)
UNARY(u16, f32_to_float16, f32, round_to_float16(check, widen_bits(bits_of_f32(a))))

#if HAS_FLOAT64
FLOAT_CONVERSIONS(f64, 1074)
UNARY(f64, from_float64, u64, f64_from_bits(a))
UNARY(u16, f64_to_float16, f64, round_to_float16(check, bits_of_f64(a)))
UNARY(f64, f32_to_f64, f32, settle_f64((f64)a, f64_from_bits(widen_bits(bits_of_f32(a))), 0))

/* Rounds once: bits that are shifted out leave a 1 in the last place, below the 53 that are kept.
 */
FUNCTION f64 triple_to_f64(Check *check, Triple a)
{
    bool negative = a.high >> 63;
    Triple flipped = {~a.low, ~a.middle, ~a.high};
    Triple one = {1, 0, 0};
    a = negative ? triple_add(flipped, one) : a;
    f64 scale = negative ? -1 : 1;
    while (a.high || a.middle) {
        a.low = a.low >> 8 | a.middle << 56 | ((a.low & 0xff) != 0);
        a.middle = a.middle >> 8 | a.high << 56;
        a.high >>= 8;
        scale *= 256;
    }
    return (f64)a.low * scale;
}

/* For a Wide whose 128 bits are all true, such as a sum. */
FUNCTION f64 long_to_f64(Check *check, Wide a)
{
    Triple triple = {a.low, (u64)a.high, a.high < 0 ? ~(u64)0 : 0};
    return triple_to_f64(check, triple);
}

FUNCTION f32 narrow_nan(u64 bits)
{
    return f32_from_bits((u32)(bits >> 63) << 31 | 0x7fc00000 | ((u32)(bits >> 29) & 0x3fffff));
}

FUNCTION f32 f64_to_f32(Check *check, f64 a)
{
    f32 narrow = settle_f32((f32)a, narrow_nan(bits_of_f64(a)), 0);
    bool clamps = saturates(check, (fabs(narrow) == INFINITY) & (fabs(a) != (f64)INFINITY));
    return clamps ? copysign(0x1.fffffep127F, narrow) : narrow;
}
#endif
