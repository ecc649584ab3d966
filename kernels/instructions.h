/* The one table of instructions and folds. Each row names a function of cl/conversions.cl,
 * cl/arithmetic.cl or cl/folds.cl; the host's loops and the generated OpenCL code are both made
 * from it. A cost is the picoseconds for an element on one AVX2 core, and only steers `auto`. */
#ifndef KERNELS_INSTRUCTIONS_H
#define KERNELS_INSTRUCTIONS_H

/* clang-format off */

/* X(type) */
#define VALUE_KINDS(X) X(u8) X(u16) X(u32) X(u64) X(i64) X(Wide) X(Triple) X(Pair) X(f32) X(f64)

/* In the tables below: X1, X2 or X3(function, cost, result type, argument types...) */
#define CONVERSIONS(X1, X2, X3)                    \
    X1(swap_u16, 20, u16, u16)                     \
    X1(swap_u32, 40, u32, u32)                     \
    X1(swap_u64, 80, u64, u64)                     \
    X1(from_bool, 100, i64, u8)                    \
    X1(from_int8, 100, i64, u8)                    \
    X1(from_int16, 100, i64, u16)                  \
    X1(from_int32, 100, i64, u32)                  \
    X1(from_int64, 100, i64, u64)                  \
    X1(from_uint8, 100, i64, u8)                   \
    X1(from_uint16, 100, i64, u16)                 \
    X1(from_uint32, 100, i64, u32)                 \
    X1(from_uint64, 200, Wide, u64)                \
    X1(from_float16, 200, f32, u16)                \
    X1(from_float32, 40, f32, u32)                 \
    X1(from_float64, 80, f64, u64)                 \
    X1(from_triple, 800, Wide, Triple)             \
    X1(require_exact, 600, Wide, Wide)             \
    X1(i64_to_wide, 200, Wide, i64)                \
    X1(triple_to_f64, 2000, f64, Triple)           \
    X1(long_to_f64, 2000, f64, Wide)               \
    X1(f32_to_f64, 80, f64, f32)                   \
    X1(f64_to_f32, 300, f32, f64)                  \
    X1(f32_to_float16, 3000, u16, f32)             \
    X1(f64_to_float16, 3000, u16, f64)             \
    X3(fit_i64, 400, i64, i64, i64, u64)           \
    X3(fit_wide, 1500, i64, Wide, i64, u64)        \
    X1(to_u8, 100, u8, i64)                        \
    X1(to_u16, 100, u16, i64)                      \
    X1(to_u32, 100, u32, i64)                      \
    X1(to_u64, 80, u64, i64)                       \
    X1(nonzero_u8, 10, u8, u8)                     \
    X1(nonzero_i64, 100, u8, i64)                  \
    X1(nonzero_wide, 300, u8, Wide)

/* Between a complex number's stored bits and its parts. */
#define COMPLEX_INSTRUCTIONS(X1, X2, name, Bits, F, scale) \
    X1(swap_##name, 80 * (scale), Bits, Bits)              \
    X1(real_##name, 80 * (scale), F, Bits)                 \
    X1(imag_##name, 80 * (scale), F, Bits)                 \
    X2(to_##name, 100 * (scale), Bits, F, F)

#define INTEGER_INSTRUCTIONS(X1, X2, X3, suffix, I, scale) \
    X2(add_##suffix, 100 * (scale), I, I, I)               \
    X2(subtract_##suffix, 100 * (scale), I, I, I)          \
    X2(multiply_##suffix, 300 * (scale), I, I, I)          \
    X2(floor_divide_##suffix, 3000, I, I, I)               \
    X2(remainder_##suffix, 3000, I, I, I)                  \
    X2(and_##suffix, 100 * (scale), I, I, I)               \
    X2(or_##suffix, 100 * (scale), I, I, I)                \
    X2(xor_##suffix, 100 * (scale), I, I, I)               \
    X2(shift_right_##suffix, 400 * (scale), I, I, I)       \
    X2(minimum_##suffix, 100 * (scale), I, I, I)           \
    X2(maximum_##suffix, 100 * (scale), I, I, I)           \
    X1(abs_##suffix, 100 * (scale), I, I)                  \
    X2(less_##suffix, 150 * (scale), u8, I, I)             \
    X2(less_equal_##suffix, 150 * (scale), u8, I, I)       \
    X2(equal_##suffix, 150 * (scale), u8, I, I)            \
    X3(select_##suffix, 150 * (scale), I, u8, I, I)

/* Those that the host takes from SLEEF: X(F, name, arguments, float32 cost, float64 cost) */
#define LIBRARY_FUNCTIONS(X, F)    \
    X(F, cbrt, 1, 3100, 7000)      \
    X(F, exp, 1, 750, 1850)        \
    X(F, expm1, 1, 2000, 4200)     \
    X(F, log, 1, 1300, 3400)       \
    X(F, log1p, 1, 1400, 3800)     \
    X(F, log2, 1, 1400, 3800)      \
    X(F, log10, 1, 1300, 3600)     \
    X(F, sin, 1, 1150, 2600)       \
    X(F, cos, 1, 1350, 2800)       \
    X(F, tan, 1, 1800, 3300)       \
    X(F, asin, 1, 1200, 3200)      \
    X(F, acos, 1, 1500, 3600)      \
    X(F, atan, 1, 1700, 3900)      \
    X(F, sinh, 1, 2200, 4900)      \
    X(F, cosh, 1, 2100, 4800)      \
    X(F, tanh, 1, 2500, 5700)      \
    X(F, asinh, 1, 4500, 12000)    \
    X(F, acosh, 1, 3900, 10000)    \
    X(F, atanh, 1, 2300, 6200)     \
    X(F, erf, 1, 4000, 12000)      \
    X(F, atan2, 2, 2400, 5800)     \
    X(F, pow, 2, 4800, 11000)      \
    X(F, hypot, 2, 700, 3900)

#define FLOAT_INSTRUCTIONS(X1, X2, X3, F, Bits, scale) \
    X1(short_to_##F, 100, F, i64)                      \
    X1(F##_to_short, 100, i64, F)                      \
    X1(i64_to_##F, 400, F, i64)                        \
    X1(wide_to_##F, 800, F, Wide)                      \
    X1(round_##F, 1500, Wide, F)                       \
    X3(fit_short_##F, 200 * (scale), i64, F, F, F)     \
    X1(nonzero_##F, 50 * (scale), u8, F)               \
    X2(add_##F, 50 * (scale), F, F, F)                 \
    X2(subtract_##F, 50 * (scale), F, F, F)            \
    X2(multiply_##F, 50 * (scale), F, F, F)            \
    X2(divide_##F, 150 * (scale), F, F, F)             \
    X2(floor_divide_##F, 15000, F, F, F)               \
    X2(remainder_##F, 12000, F, F, F)                  \
    X2(minimum_##F, 60 * (scale), F, F, F)             \
    X2(maximum_##F, 60 * (scale), F, F, F)             \
    X1(sqrt_##F, 250 * (scale), F, F)                  \
    X1(negative_##F, 40 * (scale), F, F)               \
    X1(abs_##F, 40 * (scale), F, F)                    \
    X1(sign_##F, 80 * (scale), F, F)                   \
    X1(floor_##F, 40 * (scale), F, F)                  \
    X1(ceil_##F, 40 * (scale), F, F)                   \
    X1(trunc_##F, 40 * (scale), F, F)                  \
    X1(rint_##F, 40 * (scale), F, F)                   \
    X1(isnan_##F, 50 * (scale), u8, F)                 \
    X1(isinf_##F, 50 * (scale), u8, F)                 \
    X1(isfinite_##F, 50 * (scale), u8, F)              \
    X2(less_##F, 60 * (scale), u8, F, F)               \
    X2(less_equal_##F, 60 * (scale), u8, F, F)         \
    X2(equal_##F, 60 * (scale), u8, F, F)              \
    X3(select_##F, 80 * (scale), F, u8, F, F)          \
    X3(key_##F, 80 * (scale), Bits, F, Bits, Bits)     \
    X2(from_key_##F, 80 * (scale), F, Bits, Bits)

/* Every instruction but the library's. */
#define INSTRUCTIONS(X1, X2, X3)                           \
    CONVERSIONS(X1, X2, X3)                                \
    INTEGER_INSTRUCTIONS(X1, X2, X3, i64, i64, 1)          \
    INTEGER_INSTRUCTIONS(X1, X2, X3, wide, Wide, 5)        \
    FLOAT_INSTRUCTIONS(X1, X2, X3, f32, u32, 1)            \
    FLOAT_INSTRUCTIONS(X1, X2, X3, f64, u64, 2)            \
    COMPLEX_INSTRUCTIONS(X1, X2, complex64, u64, f32, 1)   \
    COMPLEX_INSTRUCTIONS(X1, X2, complex128, Pair, f64, 2) \
    X2(floor_divide_short, 500, i64, i64, i64)             \
    X2(remainder_short, 600, i64, i64, i64)                \
    X2(power_wide, 6000, Wide, Wide, Wide)                 \
    X2(shift_left_wide, 1500, Wide, Wide, Wide)            \
    X1(population_count, 400, u8, u64)                           \
    X1(not_u8, 10, u8, u8)                                 \
    X2(and_u8, 20, u8, u8, u8)                             \
    X2(or_u8, 20, u8, u8, u8)                              \
    X2(xor_u8, 20, u8, u8, u8)                             \
    X2(reserve_fill, 40, u8, u8, u8)                       \
    X2(check_label, 60, u32, u32, u8)                      \
    X2(check_long_label, 150, u32, i64, i64)               \
    X1(check_weight, 100, f64, f64)                        \
    X2(check_index, 60, u32, u32, u8) \
    X3(taint_wide, 800, Wide, Wide, Wide, Wide)            \
    X2(exact_or_estimate, 1000, f64, Wide, f64)            \
    X1(rounding_loss, 2500, f64, Wide)                     \
    X2(join_wide, 200, Wide, u64, u64)                     \
    X2(join_f64, 150, f64, f64, f64)                       \
    X1(widen_key, 80, u64, u32)                            \
    X2(key_i64, 100, u64, i64, u64)                        \
    X2(from_key_i64, 100, i64, u64, u64)                   \
    X2(key_wide, 300, u64, Wide, u64)                      \
    X3(second_key_wide, 300, u64, Wide, u64, u64)          \
    X3(from_key_wide, 400, Wide, u64, u64, u64)            \
    X1(position_key, 80, u64, i64)                         \
    X2(from_position_key, 200, i64, u64, u64)

/* Those of host/lanes.h, which no device runs. The last argument of a C1 is a constant, and so are
 * the last two of a C2. */
#define LANE_COST(L) (12 * (int)sizeof(L))
#define LANE_ARITHMETIC_ROWS(X1, X2, X3, C1, C2, L)     \
    X2(add_in_##L, LANE_COST(L), L, L, L)               \
    X2(subtract_in_##L, LANE_COST(L), L, L, L)          \
    X2(multiply_in_##L, LANE_COST(L) * 2, L, L, L)      \
    X2(and_in_##L, LANE_COST(L), L, L, L)               \
    X2(or_in_##L, LANE_COST(L), L, L, L)                \
    X2(xor_in_##L, LANE_COST(L), L, L, L)               \
    X2(equal_in_##L, LANE_COST(L), u8, L, L)            \
    X1(nonzero_in_##L, LANE_COST(L), u8, L)             \
    X3(select_in_##L, LANE_COST(L), L, u8, L, L)        \
    C1(less_in_##L, LANE_COST(L), u8, L, L, L)          \
    C1(minimum_in_##L, LANE_COST(L), L, L, L, L)        \
    C1(maximum_in_##L, LANE_COST(L), L, L, L, L)        \
    C2(shift_right_in_##L, LANE_COST(L), L, L, L, L)    \
    C2(require_within_in_##L, LANE_COST(L), L, L, L, L)

#define LANE_CONVERSION_ROWS(X1, C2, Narrow, Broad)                         \
    X1(Broad##_to_##Narrow, LANE_COST(Broad), Narrow, Broad)                \
    C2(Narrow##_to_##Broad, LANE_COST(Broad), Broad, Narrow, Narrow, Broad)

#define LANE_INSTRUCTIONS(X1, X2, X3, C1, C2)     \
    LANE_ARITHMETIC_ROWS(X1, X2, X3, C1, C2, u8)  \
    LANE_ARITHMETIC_ROWS(X1, X2, X3, C1, C2, u16) \
    LANE_ARITHMETIC_ROWS(X1, X2, X3, C1, C2, u32) \
    LANE_ARITHMETIC_ROWS(X1, X2, X3, C1, C2, u64) \
    LANE_CONVERSION_ROWS(X1, C2, u8, u16)         \
    LANE_CONVERSION_ROWS(X1, C2, u8, u32)         \
    LANE_CONVERSION_ROWS(X1, C2, u8, u64)         \
    LANE_CONVERSION_ROWS(X1, C2, u16, u32)        \
    LANE_CONVERSION_ROWS(X1, C2, u16, u64)        \
    LANE_CONVERSION_ROWS(X1, C2, u32, u64)        \
    X1(low_of_wide, 100, i64, Wide)               \
    X1(int_to_f32, 50, f32, u32)                  \
    X1(int_to_f64, 80, f64, u32)                  \
    X1(f32_to_int, 50, u32, f32)                  \
    X1(f64_to_int, 80, u32, f64)                  \
    X1(medium_to_f64, 100, f64, i64)              \
    X3(fit_int_f32, 150, u32, f32, f32, f32)      \
    X3(fit_int_f64, 300, u32, f64, f64, f64)      \
    X1(squared_complex64, 120, f32, u64)          \
    X1(squared_complex128, 240, f64, Pair)        \
    X2(floor_divide_int, 300, u32, u32, u32)      \
    X2(floor_divide_medium, 600, i64, i64, i64)

/* More of those, whose loops first try a quicker function. The last two arguments are constants. */
#define HOPEFUL_INSTRUCTIONS(X)              \
    X(fit_long_f32, 400, i64, f32, i64, u64) \
    X(fit_long_f64, 400, i64, f64, i64, u64)

/* X(name, cost, type of the values, type of the state's words, words) */
#define FOLDS(X)                          \
    X(count, 100, u8, i64, 1)             \
    X(sum_i64, 100, i64, i64, 1)          \
    X(sum_wide, 400, Wide, u64, 2)        \
    X(sum_f32, 100, f32, f64, 1)          \
    X(sum_f64, 250, f64, f64, 2)          \
    X(moments, 800, f64, f64, 5)          \
    X(weighted_moments, 900, f64, f64, 5) \
    X(max_u8, 15, u8, u8, 1)              \
    X(max_u16, 25, u16, u16, 1)           \
    X(max_u32, 50, u32, u32, 1)           \
    X(max_u64, 150, u64, u64, 1)          \
    X(max_pair, 400, u64, u64, 2)

/* clang-format on */

#define KIND_ENUMERATOR(type) KIND_##type,
typedef enum { VALUE_KINDS(KIND_ENUMERATOR) KIND_COUNT } Kind;

#define OPCODE_ENUMERATOR(function, ...) OP_##function,
#define LIBRARY_ENUMERATOR(F, name, ...) OP_##name##_##F,
/* clang-format off */
typedef enum {
    OP_INPUT,
    OP_POSITION, /* an input whose value is not what its view points at, but that offset itself */
    OP_CONSTANT,
    INSTRUCTIONS(OPCODE_ENUMERATOR, OPCODE_ENUMERATOR, OPCODE_ENUMERATOR)
    LIBRARY_FUNCTIONS(LIBRARY_ENUMERATOR, f32)
    LIBRARY_FUNCTIONS(LIBRARY_ENUMERATOR, f64)
    LANE_INSTRUCTIONS(OPCODE_ENUMERATOR, OPCODE_ENUMERATOR, OPCODE_ENUMERATOR, OPCODE_ENUMERATOR,
                      OPCODE_ENUMERATOR)
    HOPEFUL_INSTRUCTIONS(OPCODE_ENUMERATOR)
    OP_COUNT
} Opcode;

/* What becomes of the values of a program's output. */
#define FOLD_ENUMERATOR(name, ...) FOLD_##name,
typedef enum {
    FOLD_NONE, /* each is stored */
    FOLDS(FOLD_ENUMERATOR)
    /* These two are only for whole arrays. Their states are counters, which merge by adding. */
    FOLD_EXACT, /* the values, or their products, go into an exact sum; see cl/values.cl */
    FOLD_TALLY, /* each value names the counter to raise, if there is such a one */
    FOLD_KINDS
} Fold;
/* clang-format on */

enum { MOST_FOLD_WORDS = 5 };

#endif
