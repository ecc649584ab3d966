/* What the instructions need from OpenCL C. kernels/arithmetic.h gives it the same from C. */
#pragma OPENCL FP_CONTRACT OFF

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef long i64;
typedef float f32;

#define FUNCTION static inline
#define high_product(a, b) mul_hi((u64)(a), (u64)(b))
#define f32_from_bits as_float
#define bits_of_f32 as_uint
#define hypotenuse_f32 hypot
#define hypotenuse_f64 hypot

/* A GPU keeps an array in registers only if its loops are unrolled. PoCL takes many seconds to
 * build such loops if they branch, and they run slower for it. */
#if IS_CPU
#define UNROLLED _Pragma("unroll 1")
#else
#define UNROLLED _Pragma("unroll")
#endif

/* Devices make NaNs with differing bits. These give the ones that x86, and so NumPy, gives: the
 * first NaN operand, or else the negative quiet NaN. */
FUNCTION f32 settle_f32(f32 result, f32 a, f32 b)
{
    u32 bits = isnan(a) ? as_uint(a) : isnan(b) ? as_uint(b) : 0xff800000U;
    return isnan(result) ? as_float(bits | 1U << 22) : result;
}

#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define f64_from_bits as_double
#define bits_of_f64 as_ulong

FUNCTION f64 settle_f64(f64 result, f64 a, f64 b)
{
    u64 bits = isnan(a) ? as_ulong(a) : isnan(b) ? as_ulong(b) : 0xfffUL << 52;
    return isnan(result) ? as_double(bits | 1UL << 51) : result;
}
#endif
