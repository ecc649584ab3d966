/* The one table of instructions. Each row names a function of cl/arithmetic.cl; the host's loops
 * and the generated OpenCL code are both made from it. */
#ifndef KERNELS_INSTRUCTIONS_H
#define KERNELS_INSTRUCTIONS_H

/* clang-format off */

/* X(type) */
#define VALUE_KINDS(X) X(u8) X(u16) X(u32) X(u64) X(i64) X(Wide) X(Triple) X(f32) X(f64) X(Term)

/* X1, X2 or X3(function, result type, argument types...) */
#define INSTRUCTIONS(X1, X2, X3)          \
    X1(swap_u16, u16, u16)                \
    X1(swap_u32, u32, u32)                \
    X1(swap_u64, u64, u64)                \
    X1(from_bool, i64, u8)                \
    X1(from_int8, i64, u8)                \
    X1(from_int16, i64, u16)              \
    X1(from_int32, i64, u32)              \
    X1(from_int64, i64, u64)              \
    X1(from_uint8, i64, u8)               \
    X1(from_uint16, i64, u16)             \
    X1(from_uint32, i64, u32)             \
    X1(from_uint64, Wide, u64)            \
    X1(from_float16, f32, u16)            \
    X1(from_float32, f32, u32)            \
    X1(from_float64, f64, u64)            \
    X1(from_triple, Wide, Triple)         \
    X2(add_i64, i64, i64, i64)            \
    X2(add_wide, Wide, Wide, Wide)        \
    X2(add_f32, f32, f32, f32)            \
    X2(add_f64, f64, f64, f64)            \
    X2(multiply_i64, i64, i64, i64)       \
    X2(multiply_wide, Wide, Wide, Wide)   \
    X2(multiply_f32, f32, f32, f32)       \
    X2(multiply_f64, f64, f64, f64)       \
    X1(sqrt_f32, f32, f32)                \
    X1(sqrt_f64, f64, f64)                \
    X1(require_exact, Wide, Wide)         \
    X1(i64_to_wide, Wide, i64)            \
    X1(i64_to_f32, f32, i64)              \
    X1(i64_to_f64, f64, i64)              \
    X1(wide_to_f32, f32, Wide)            \
    X1(wide_to_f64, f64, Wide)            \
    X1(triple_to_f64, f64, Triple)        \
    X1(f32_to_f64, f64, f32)              \
    X1(f64_to_f32, f32, f64)              \
    X1(f32_to_float16, u16, f32)          \
    X1(f64_to_float16, u16, f64)          \
    X1(round_f32, Wide, f32)              \
    X1(round_f64, Wide, f64)              \
    X3(fit_i64, i64, i64, i64, u64)       \
    X3(fit_wide, i64, Wide, i64, u64)     \
    X1(to_u8, u8, i64)                    \
    X1(to_u16, u16, i64)                  \
    X1(to_u32, u32, i64)                  \
    X1(nonzero_i64, u8, i64)              \
    X1(nonzero_wide, u8, Wide)            \
    X1(nonzero_f32, u8, f32)              \
    X1(nonzero_f64, u8, f64)              \
    X1(term_i64, Term, i64)               \
    X1(term_wide, Term, Wide)             \
    X1(term_f32, Term, f32)               \
    X1(term_f64, Term, f64)

/* clang-format on */

#define KIND_ENUMERATOR(type) KIND_##type,
typedef enum { VALUE_KINDS(KIND_ENUMERATOR) KIND_COUNT } Kind;

#define OPCODE_ENUMERATOR(function, ...) OP_##function,
typedef enum {
    OP_INPUT,
    OP_CONSTANT,
    INSTRUCTIONS(OPCODE_ENUMERATOR, OPCODE_ENUMERATOR, OPCODE_ENUMERATOR) OP_COUNT
} Opcode;

#endif
