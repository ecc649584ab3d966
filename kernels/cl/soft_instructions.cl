/* Instructions for a device that lacks HAS_SUBNORMALS, HAS_ROUNDING or HAS_FLOAT64, in place of the
 * usual ones. kernels/features.c knows which are here; the others are left to the host. */

#define SOFT_TESTS(F, prefix)                                                                    \
    TEST(F, prefix##less_##F, soft_less(bits_of_##F(a), bits_of_##F(b), FORMAT_##F))             \
    TEST(F, prefix##equal_##F, soft_equal(bits_of_##F(a), bits_of_##F(b), FORMAT_##F))           \
    TEST(F, prefix##less_equal_##F,                                                              \
         prefix##less_##F(check, a, b) | prefix##equal_##F(check, a, b))                         \
    UNARY(u8, prefix##nonzero_##F, F, bits_of_##F(a) << 1 != 0)                                  \
    BINARY(F, prefix##minimum_##F,                                                               \
           F##_from_bits(prefix##less_##F(check, a, b) || soft_isnan(bits_of_##F(a), FORMAT_##F) \
                             ? bits_of_##F(a)                                                    \
                             : bits_of_##F(b)))                                                  \
    BINARY(F, prefix##maximum_##F,                                                               \
           F##_from_bits(prefix##less_##F(check, b, a) || soft_isnan(bits_of_##F(a), FORMAT_##F) \
                             ? bits_of_##F(a)                                                    \
                             : bits_of_##F(b)))
#define FORMAT_f32 SINGLE
#define FORMAT_f64 DOUBLE

/* Zero or subnormal. */
FUNCTION bool is_tiny(f32 a)
{
    return (as_uint(a) & 0x7f800000) == 0;
}

/* The device's own result stands if it rounds well, and can have flushed nothing to zero. */
#define CORRECTED(name, rounds_well)                                       \
    FUNCTION f32 corrected_##name(Check *check, f32 a, f32 b)              \
    {                                                                      \
        f32 own = name##_f32(check, a, b);                                 \
        if ((rounds_well) && !is_tiny(a) && !is_tiny(b) && !is_tiny(own))  \
            return own;                                                    \
        return as_float((u32)soft_##name(as_uint(a), as_uint(b), SINGLE)); \
    }

#if !HAS_ROUNDING || !HAS_SUBNORMALS
CORRECTED(divide, HAS_ROUNDING)
UNARY(f32, corrected_sqrt, f32,
      HAS_ROUNDING && !is_tiny(a) ? sqrt_f32(check, a)
                                  : as_float((u32)soft_sqrt(as_uint(a), SINGLE)))
#define divide_f32 corrected_divide
#define sqrt_f32 corrected_sqrt
#endif

#if !HAS_SUBNORMALS
CORRECTED(add, true)
CORRECTED(subtract, true)
CORRECTED(multiply, true)
SOFT_TESTS(f32, soft_)
#define add_f32 corrected_add
#define subtract_f32 corrected_subtract
#define multiply_f32 corrected_multiply
#define less_f32 soft_less_f32
#define less_equal_f32 soft_less_equal_f32
#define equal_f32 soft_equal_f32
#define nonzero_f32 soft_nonzero_f32
#define minimum_f32 soft_minimum_f32
#define maximum_f32 soft_maximum_f32

/* Turns a subnormal into a small normal number, for where nothing else about it matters. */
#define RAISED(a) as_float(as_uint(a) | (u32)(is_tiny(a) && as_uint(a) << 1) << 23)
#define sign_f32(check, a) sign_f32(check, RAISED(a))
#define floor_f32(check, a) floor_f32(check, RAISED(a))
#define ceil_f32(check, a) ceil_f32(check, RAISED(a))

/* The library takes a subnormal for 0. These functions are their own tangent there. */
#define NEAR_ZERO(name, a) (is_tiny(a) ? (a) : name(a))
#define expm1_f32(check, a) NEAR_ZERO(expm1, a)
#define log1p_f32(check, a) NEAR_ZERO(log1p, a)
#define sin_f32(check, a) NEAR_ZERO(sin, a)
#define tan_f32(check, a) NEAR_ZERO(tan, a)
#define asin_f32(check, a) NEAR_ZERO(asin, a)
#define atan_f32(check, a) NEAR_ZERO(atan, a)
#define sinh_f32(check, a) NEAR_ZERO(sinh, a)
#define tanh_f32(check, a) NEAR_ZERO(tanh, a)
#define asinh_f32(check, a) NEAR_ZERO(asinh, a)
#define atanh_f32(check, a) NEAR_ZERO(atanh, a)

/* These get it scaled up. */
#define SCALED(a, factor) multiply_f32(check, a, factor)
UNARY(f32, wide_log, f32, is_tiny(a) ? log(SCALED(a, 0x1p24F)) - 24 * M_LN2_F : log(a))
UNARY(f32, wide_log2, f32, is_tiny(a) ? log2(SCALED(a, 0x1p24F)) - 24 : log2(a))
UNARY(f32, wide_log10, f32, is_tiny(a) ? log10(SCALED(a, 0x1p24F)) - 7.2247199F : log10(a))
UNARY(f32, wide_cbrt, f32, is_tiny(a) ? cbrt(SCALED(a, 0x1p24F)) * 0x1p-8F : cbrt(a))
UNARY(f32, wide_erf, f32, is_tiny(a) ? SCALED(a, M_2_SQRTPI_F) : erf(a))
/* Below -87 the result may be subnormal. The factor is exp(-32). */
UNARY(f32, wide_exp, f32, a < -87 ? SCALED(exp(a + 32), 1.26641655e-14F) : exp(a))
#define log_f32 wide_log
#define log2_f32 wide_log2
#define log10_f32 wide_log10
#define cbrt_f32 wide_cbrt
#define erf_f32 wide_erf
#define exp_f32 wide_exp
#endif

#if !HAS_FLOAT64
/* A float64 is only its bits. */
typedef u64 f64;
#define f64_from_bits
#define bits_of_f64
#define as_double
#define unpack_f64(a) unpack_float(a, DOUBLE)

SOFT_TESTS(f64, )
BINARY(f64, add_f64, soft_add(a, b, DOUBLE))
BINARY(f64, subtract_f64, soft_subtract(a, b, DOUBLE))
BINARY(f64, multiply_f64, soft_multiply(a, b, DOUBLE))
BINARY(f64, divide_f64, soft_divide(a, b, DOUBLE))
UNARY(f64, sqrt_f64, f64, soft_sqrt(a, DOUBLE))
UNARY(f64, negative_f64, f64, a ^ TOP_BIT)
UNARY(f64, abs_f64, f64, a & ~TOP_BIT)
UNARY(u8, isnan_f64, f64, soft_isnan(a, DOUBLE))
UNARY(f64, i64_to_f64, i64, soft_round(a < 0, abs(a), 0, DOUBLE))
#define short_to_f64 i64_to_f64
#define select_f64(check, choice, a, b) ((choice) ? (a) : (b))
#define sum_f32_merge(s, t) ((s)[0] = soft_add((s)[0], (t)[0], DOUBLE))
#endif

#if !HAS_FLOAT64 || !HAS_SUBNORMALS
#define f32_to_f64(check, a) f64_from_bits(soft_convert(as_uint(a), SINGLE, DOUBLE))
#define f64_to_f32 soft_f64_to_f32
#define sum_f32_add soft_sum_f32_add

FUNCTION f32 f64_to_f32(Check *check, f64 a)
{
    u32 narrow = (u32)soft_convert(bits_of_f64(a), DOUBLE, SINGLE);
    bool overflows = narrow << 1 == 0xff000000 && bits_of_f64(a) << 1 != 0xffeUL << 52;
    return as_float(narrow - saturates(check, overflows));
}

FUNCTION void sum_f32_add(f64 *s, f32 a, f32 b)
{
    f64 t = f32_to_f64(0, a);
    sum_f32_merge(s, &t);
}
#endif
