#include "kernels/expression.h"

#include "core/sizes.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>

Expression expression_begin(Program *program, DType output, uint32_t overflow)
{
    program_clear(program, overflow);
    return (Expression){.program = program, .output = output, .wanted = dtype_part(output)};
}

bool expression_check(const Expression *expression, Error *error)
{
    if (expression->program->too_large)
        return fail(error, ERROR_USAGE, "the formula is too long for one pass; split it in two");
    return expression->error.kind == ERROR_NONE ||
           fail(error, expression->error.kind, "%s", expression->error.message);
}

void expression_fail(Expression *expression, const char *format, ...)
{
    if (expression->error.kind != ERROR_NONE)
        return;
    expression->error.kind = ERROR_DATA;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expression->error.message, sizeof expression->error.message, format, arguments);
    va_end(arguments);
}

Kind expression_kind(const Expression *expression, Value value)
{
    return expression->program->node[value.node].kind;
}

static Value apply(Expression *expression, Opcode op, Value value)
{
    value.node = program_apply(expression->program, op, value.node, 0, 0);
    return value;
}

Opcode family_member(Family family, Kind kind)
{
    if (kind == KIND_f32 || kind == KIND_f64)
        return kind == KIND_f32 ? family.f32 : family.f64;
    return kind == KIND_i64 ? family.i64 : family.wide;
}

static Value apply_family(Expression *expression, Family family, Value value)
{
    return apply(expression, family_member(family, expression_kind(expression, value)), value);
}

DType computed_dtype(DType dtype)
{
    return dtype == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : dtype;
}

DType common_dtype(Value a, Value b)
{
    if (a.dtype == DTYPE_BOOL || b.dtype == DTYPE_BOOL)
        return computed_dtype(a.dtype == DTYPE_BOOL ? b.dtype : a.dtype);
    if (a.weak && b.weak && !dtype_is_float(a.dtype) && !dtype_is_float(b.dtype))
        return a.real < 0 || b.real < 0 ? DTYPE_INT64 : (DType)max64(a.dtype, b.dtype);
    if (a.weak == b.weak)
        return computed_dtype(dtype_promote(a.dtype, b.dtype));
    DType array = a.weak ? b.dtype : a.dtype;
    DType number = a.weak ? a.dtype : b.dtype;
    return dtype_is_float(array) || !dtype_is_float(number) ? computed_dtype(array) : number;
}

DType expression_float_dtype(const Expression *expression, DType dtype)
{
    return dtype_is_float(dtype) && expression->wanted != DTYPE_FLOAT64 ? computed_dtype(dtype)
                                                                        : DTYPE_FLOAT64;
}

DType product_sum_dtype(DType a, DType b)
{
    DType common = computed_dtype(dtype_promote(a, b));
    if (dtype_is_float(dtype_part(a)) || dtype_is_float(dtype_part(b)))
        return common;
    return dtype_kind(common) == 'u' ? DTYPE_UINT64 : DTYPE_INT64;
}

static Value stored_value(DType dtype, int node)
{
    int bits = dtype == DTYPE_BOOL ? 0 : 8 * dtype_size(dtype) - (dtype_kind(dtype) == 'i');
    return (Value){.dtype = dtype, .node = node, .stored = true, .bits = bits};
}

Value bool_value(int node)
{
    return stored_value(DTYPE_BOOL, node);
}

typedef struct {
    Kind bits;
    Opcode swap, join, part[2];
} ComplexOps;

static const ComplexOps COMPLEX[DTYPE_COUNT] = {
    [DTYPE_COMPLEX64] = {KIND_u64,
                         OP_swap_complex64,
                         OP_to_complex64,
                         {OP_real_complex64, OP_imag_complex64}},
    [DTYPE_COMPLEX128] = {KIND_Pair,
                          OP_swap_complex128,
                          OP_to_complex128,
                          {OP_real_complex128, OP_imag_complex128}},
};

static Value complex_input(Expression *expression, DType dtype, bool swapped, int tag)
{
    Value value = stored_value(dtype, program_input(expression->program, COMPLEX[dtype].bits, tag));
    return swapped ? apply(expression, COMPLEX[dtype].swap, value) : value;
}

Value expression_input(Expression *expression, DType dtype, bool swapped, int tag)
{
    static const Kind BITS[] = {[1] = KIND_u8, [2] = KIND_u16, [4] = KIND_u32, [8] = KIND_u64};
    static const Opcode SWAP[] = {[2] = OP_swap_u16, [4] = OP_swap_u32, [8] = OP_swap_u64};
    if (dtype_is_complex(dtype))
        return complex_input(expression, dtype, swapped, tag);
    int size = dtype_size(dtype);
    swapped = swapped && size > 1;
    Value value = stored_value(dtype, 0);
    value.stored = swapped || (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64);
    Kind floating = size == 4 ? KIND_f32 : KIND_f64;
    value.node = program_input(expression->program, value.stored ? BITS[size] : floating, tag);
    if (dtype == DTYPE_BOOL)
        return apply(expression, OP_nonzero_u8, value);
    return swapped ? apply(expression, SWAP[size], value) : value;
}

static DType complex_held_as(Kind kind)
{
    return kind == KIND_f32 ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
}

Kind accumulator_kind(Kind kind, DType dtype)
{
    return dtype_is_complex(dtype) ? COMPLEX[complex_held_as(kind)].bits : kind;
}

Value expression_accumulator(Expression *expression, Kind kind, DType dtype, int tag)
{
    if (dtype_is_complex(dtype))
        return complex_input(expression, complex_held_as(kind), false, tag);
    Value value = {.dtype = dtype, .node = program_input(expression->program, kind, tag)};
    if (dtype_is_float(dtype) || dtype_is_float(expression->wanted)) {
        value.dtype = kind == KIND_f32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
        return kind == KIND_Triple ? apply(expression, OP_triple_to_f64, value) : value;
    }
    value.bits = kind == KIND_Triple ? 64 : DBL_MANT_DIG;
    value.range = kind == KIND_Triple ? RANGE_LOW_BITS : RANGE_EXACT;
    return apply(expression, kind == KIND_Triple ? OP_from_triple : OP_round_f64, value);
}

Literal literal_from_number(Number number)
{
    return (Literal){number.is_float, number.is_complex, number.real,
                     signed_wide(number.negative, number.magnitude, false), number.imaginary};
}

/* A weak integer in the narrowest node that holds it. */
static Value weak_integer(Expression *expression, Wide integer)
{
    bool exact = wide_is_exact(integer);
    bool is_i64 = exact && (integer.high < 0 || integer.low <= INT64_MAX);
    uint64_t magnitude = wide_magnitude(integer);
    Value value = {
        .dtype = is_i64 || integer.high < 0 ? DTYPE_INT64 : DTYPE_UINT64,
        .node = program_constant(expression->program, is_i64 ? KIND_i64 : KIND_Wide, &integer),
        .bits = magnitude > 1 ? 64 - __builtin_clzll(magnitude - 1) : 0,
        .range = exact ? RANGE_EXACT : RANGE_LOW_BITS,
        .weak = true,
    };
    value.bits = exact ? value.bits : 127;
    return value;
}

Value expression_literal(Expression *expression, Literal literal)
{
    Value value = {.dtype = DTYPE_FLOAT64, .weak = true};
    if (literal.is_complex) {
        const double parts[] = {literal.real, literal.imaginary};
        value =
            stored_value(DTYPE_COMPLEX128, program_constant(expression->program, KIND_Pair, parts));
        value.weak = true;
    } else if (literal.is_float) {
        value.node = program_constant(expression->program, KIND_f64, &literal.real);
    } else {
        value = weak_integer(expression, literal.integer);
    }
    value.literal = true;
    value.real = literal.real;
    return value;
}

Value expression_integer(Expression *expression, int64_t integer)
{
    return expression_literal(expression, literal_from_number(number_from_int(integer)));
}

Value expression_real(Expression *expression, double real)
{
    return expression_literal(expression, (Literal){.is_float = true, .real = real});
}

Value expression_weaken(Expression *expression, Value value)
{
    if (dtype_is_complex(value.dtype)) {
        value = expression_convert(expression, value, DTYPE_COMPLEX128);
    } else if (dtype_is_float(value.dtype)) {
        value = expression_as_float(expression, value, DTYPE_FLOAT64);
    } else if (value.dtype != DTYPE_BOOL) {
        Value wide = expression_as_wide(expression, expression_load(expression, value));
        Wide integer;
        memcpy(&integer, expression->program->node[wide.node].constant, sizeof integer);
        /* The type must not depend on the number, since the output is opened before it is known. */
        DType dtype = value.dtype == DTYPE_UINT64 ? DTYPE_UINT64 : DTYPE_INT64;
        value = weak_integer(expression, integer);
        value.dtype = dtype;
        value.has_estimate = wide.has_estimate && value.range != RANGE_EXACT;
        value.estimate = wide.estimate;
    }
    value.weak = true;
    return value;
}

static Value complex_part(Expression *expression, Value value, int part)
{
    const ComplexOps *ops = &COMPLEX[value.dtype];
    const ProgramNode *node = &expression->program->node[value.node];
    /* Parts that were just joined are used as they are, so a chain of steps joins only once. */
    return (Value){.dtype = dtype_part(value.dtype),
                   .node = node->op == ops->join ? node->argument[part]
                                                 : apply(expression, ops->part[part], value).node,
                   .weak = value.weak,
                   .real = value.weak ? f64_from_bits(node->constant[part]) : 0};
}

Value expression_real_part(Expression *expression, Value value)
{
    return complex_part(expression, value, 0);
}

Value expression_imaginary_part(Expression *expression, Value value)
{
    return complex_part(expression, value, 1);
}

Value expression_complex(Expression *expression, Value real, Value imaginary, DType dtype)
{
    Program *program = expression->program;
    uint32_t targets = program->targets;
    real = expression_as_float(expression, real, dtype_part(dtype));
    imaginary = expression_as_float(expression, imaginary, dtype_part(dtype));
    /* A part that overflows is reported under the type that the user named. */
    if (program->targets != targets)
        program->targets = targets | 1U << dtype;
    return stored_value(dtype,
                        program_apply(program, COMPLEX[dtype].join, real.node, imaginary.node, 0));
}

Value expression_require_real(Expression *expression, Value value)
{
    if (!dtype_is_complex(value.dtype))
        return value;
    expression_fail(
        expression,
        "this needs real numbers, not complex ones; take abs(), real() or imag() first");
    return expression_real_part(expression, value);
}

Value expression_load(Expression *expression, Value value)
{
    static const Opcode FROM[DTYPE_COUNT] = {
        [DTYPE_BOOL] = OP_from_bool,       [DTYPE_INT8] = OP_from_int8,
        [DTYPE_INT16] = OP_from_int16,     [DTYPE_INT32] = OP_from_int32,
        [DTYPE_INT64] = OP_from_int64,     [DTYPE_UINT8] = OP_from_uint8,
        [DTYPE_UINT16] = OP_from_uint16,   [DTYPE_UINT32] = OP_from_uint32,
        [DTYPE_UINT64] = OP_from_uint64,   [DTYPE_FLOAT16] = OP_from_float16,
        [DTYPE_FLOAT32] = OP_from_float32, [DTYPE_FLOAT64] = OP_from_float64,
    };
    if (value.stored)
        value = apply(expression, FROM[value.dtype], value);
    value.stored = false;
    value.dtype = computed_dtype(value.dtype);
    return value;
}

Value expression_exact(Expression *expression, Value value)
{
    value = expression_load(expression, value);
    if (dtype_is_float(value.dtype) || value.range == RANGE_EXACT)
        return value;
    value.bits = 64;
    value.range = RANGE_EXACT;
    value.has_estimate = false;
    return apply(expression, OP_require_exact, value);
}

static Value integer_as_float(Expression *expression, Value value, DType dtype)
{
    static const Family SHORT = {.f32 = OP_short_to_f32, .f64 = OP_short_to_f64};
    static const Family TO_F32 = {.i64 = OP_i64_to_f32, .wide = OP_wide_to_f32};
    static const Family TO_F64 = {.i64 = OP_i64_to_f64, .wide = OP_wide_to_f64};
    if (value.literal)
        return expression_real(expression, value.real);
    if (value.has_estimate)
        return (Value){.dtype = DTYPE_FLOAT64,
                       .node = program_apply(expression->program, OP_exact_or_estimate, value.node,
                                             value.estimate, 0)};
    if (value.range == RANGE_TRUE && dtype_is_float(expression->wanted))
        return (Value){.dtype = DTYPE_FLOAT64,
                       .node = apply(expression, OP_long_to_f64, value).node};
    bool is_short = value.bits <= SHORT_BITS || (value.stored && value.dtype == DTYPE_INT32);
    value = expression_exact(expression, value);
    /* NumPy takes a plain integer to float32 by way of float64. */
    value.dtype = value.weak ? DTYPE_FLOAT64 : dtype;
    if (is_short && expression_kind(expression, value) == KIND_i64)
        return apply(expression, value.dtype == DTYPE_FLOAT32 ? SHORT.f32 : SHORT.f64, value);
    return apply_family(expression, value.dtype == DTYPE_FLOAT32 ? TO_F32 : TO_F64, value);
}

static Value narrow(Expression *expression, Value value)
{
    Program *program = expression->program;
    double real = f64_from_bits(program->node[value.node].constant[0]);
    /* --overflow is about results, not about numbers on the way to them. */
    Check check = {.overflow = OVERFLOW_ERROR};
    f64_to_f32(&check, real);
    if (value.weak && check.faults && !expression->has_stand_ins)
        expression_fail(expression, "the number %g does not fit float32; use --dtype float64",
                        real);
    program->targets |= value.weak ? 0 : 1U << DTYPE_FLOAT32;
    return apply(expression, OP_f64_to_f32, value);
}

Value expression_as_float(Expression *expression, Value value, DType dtype)
{
    bool weak = value.weak;
    value = dtype_is_float(value.dtype) ? expression_load(expression, value)
                                        : integer_as_float(expression, value, dtype);
    value.weak = weak;
    if (value.dtype != dtype)
        value = dtype == DTYPE_FLOAT32 ? narrow(expression, value)
                                       : apply(expression, OP_f32_to_f64, value);
    return (Value){.dtype = dtype, .node = value.node};
}

Value expression_as_wide(Expression *expression, Value value)
{
    return expression_kind(expression, value) == KIND_i64 ? apply(expression, OP_i64_to_wide, value)
                                                          : value;
}

Value expression_rounding_loss(Expression *expression, Value value)
{
    if (dtype_is_float(value.dtype) || value.bits <= DBL_MANT_DIG)
        return expression_real(expression, 0);
    value = expression_as_wide(expression, expression_exact(expression, value));
    return (Value){.dtype = DTYPE_FLOAT64, .node = apply(expression, OP_rounding_loss, value).node};
}

/* Fitting needs an integer's sign and low bits. */
static Value load_to_fit(Expression *expression, Value value)
{
    return value.range == RANGE_UNKNOWN ? expression_exact(expression, value)
                                        : expression_load(expression, value);
}

Value expression_truth(Expression *expression, Value value)
{
    static const Family NONZERO = {OP_nonzero_i64, OP_nonzero_wide, OP_nonzero_f32, OP_nonzero_f64};
    if (value.dtype == DTYPE_BOOL && value.stored)
        return bool_value(value.node);
    return bool_value(apply_family(expression, NONZERO, load_to_fit(expression, value)).node);
}

static int float_constant(Expression *expression, double real, DType dtype)
{
    return expression_as_float(expression, expression_real(expression, real), dtype).node;
}

/* An i64 node whose low bits are those to store. */
static int fit_integer(Expression *expression, Value value, DType dtype)
{
    static const Family FIT_SHORT = {.f32 = OP_fit_short_f32, .f64 = OP_fit_short_f64};
    static const Family ROUND = {.f32 = OP_round_f32, .f64 = OP_round_f64};
    Program *program = expression->program;
    bool is_float = dtype_is_float(value.dtype);
    if (is_float && dtype_size(dtype) <= 2 && program->overflow != OVERFLOW_WRAP) {
        int lowest = float_constant(expression, (double)dtype_min(dtype), value.dtype);
        int highest = float_constant(expression, (double)dtype_max(dtype), value.dtype);
        return program_apply(program, family_member(FIT_SHORT, expression_kind(expression, value)),
                             value.node, lowest, highest);
    }
    if (is_float)
        value = apply_family(expression, ROUND, value);
    int lowest = program_constant(program, KIND_i64, &(int64_t){dtype_min(dtype)});
    int highest = program_constant(program, KIND_u64, &(uint64_t){dtype_max(dtype)});
    Opcode fit = expression_kind(expression, value) == KIND_i64 ? OP_fit_i64 : OP_fit_wide;
    return program_apply(program, fit, value.node, lowest, highest);
}

static Value convert_to_complex(Expression *expression, Value value, DType dtype)
{
    if (value.dtype == dtype)
        return value;
    if (dtype_is_complex(value.dtype)) {
        Value real = expression_real_part(expression, value);
        return expression_complex(expression, real, expression_imaginary_part(expression, value),
                                  dtype);
    }
    return expression_complex(expression, value, expression_real(expression, 0), dtype);
}

Value expression_truncate(Expression *expression, Value value)
{
    static const Opcode TRUNCATE[] = {
        [1] = OP_to_u8, [2] = OP_to_u16, [4] = OP_to_u32, [8] = OP_to_u64};
    return stored_value(value.dtype,
                        apply(expression, TRUNCATE[dtype_size(value.dtype)], value).node);
}

Value expression_convert(Expression *expression, Value value, DType dtype)
{
    static const Family TO_FLOAT16 = {.f32 = OP_f32_to_float16, .f64 = OP_f64_to_float16};
    value.weak = false;
    if (dtype_is_complex(dtype))
        return convert_to_complex(expression, value, dtype);
    if (dtype_is_complex(value.dtype)) {
        expression_fail(expression,
                        "%s cannot become %s without losing its imaginary part; "
                        "choose a part with eval's real() or imag()",
                        dtype_name(value.dtype), dtype_name(dtype));
        value = expression_real_part(expression, value);
    }
    if (dtype == DTYPE_BOOL)
        return expression_truth(expression, value);
    if (value.stored && value.dtype == dtype)
        return stored_value(dtype, value.node);
    if (dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64)
        return expression_as_float(expression, value, dtype);
    expression->program->targets |= 1U << dtype;
    if (dtype != DTYPE_FLOAT16) {
        Value fitted = {dtype,
                        .node = fit_integer(expression, load_to_fit(expression, value), dtype)};
        return expression_truncate(expression, fitted);
    }
    /* float32 holds every integer that float16 does not overflow on, so nothing is rounded twice.
     */
    value = dtype_is_float(value.dtype) ? expression_load(expression, value)
                                        : expression_as_float(expression, value, DTYPE_FLOAT32);
    return stored_value(dtype, apply_family(expression, TO_FLOAT16, value).node);
}

Value expression_cast(Expression *expression, Value value, DType dtype)
{
    static const Family TRUNC = {.f32 = OP_trunc_f32, .f64 = OP_trunc_f64};
    if (dtype_is_float(value.dtype) && !dtype_is_float(dtype_part(dtype)) && dtype != DTYPE_BOOL)
        value = apply_family(expression, TRUNC, expression_load(expression, value));
    expression->program->has_casts = true;
    return expression_convert(expression, value, dtype);
}
