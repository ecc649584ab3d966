/* The kernels' arithmetic compiled as C, so that the host and the devices run the same code. */
#ifndef KERNELS_ARITHMETIC_H
#define KERNELS_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <tgmath.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#define HAS_FLOAT64 1
#define FUNCTION static inline
#define settle_f32(result, a, b) (result)
#define settle_f64(result, a, b) (result)

static inline u64 high_product(u64 a, u64 b)
{
    __extension__ typedef unsigned __int128 u128;
    return (u64)((u128)a * b >> 64);
}

#define REINTERPRET(name, To, From)    \
    static inline To name(From from)   \
    {                                  \
        To to;                         \
        memcpy(&to, &from, sizeof to); \
        return to;                     \
    }
REINTERPRET(f32_from_bits, f32, u32)
REINTERPRET(bits_of_f32, u32, f32)
REINTERPRET(f64_from_bits, f64, u64)
REINTERPRET(bits_of_f64, u64, f64)

/* Unlike hypotf, this vectorises. float64 holds the squares without overflow. */
static inline f32 hypotenuse_f32(f32 a, f32 b)
{
    f32 length = (f32)sqrt((f64)a * (f64)a + (f64)b * (f64)b);
    return fabs(a) == HUGE_VALF || fabs(b) == HUGE_VALF ? HUGE_VALF : length;
}
#define hypotenuse_f64 hypot

/* glibc's cbrt is further off than the 2 ULP that OpenCL allows. */
#undef cbrt
#define cbrt(a) cbrtl((long double)(a))

#include "kernels/cl/values.cl"

/* Every instruction takes the Check, whether or not it can fault. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "kernels/cl/conversions.cl"
/* After the conversions, which they use. */
#include "kernels/cl/arithmetic.cl"
#include "kernels/cl/folds.cl"
#pragma GCC diagnostic pop

#endif
