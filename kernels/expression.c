#include "kernels/expression.h"

#include "core/sizes.h"

#include <float.h>

/* Bounds on Value.bits: up to the first an i64 is safe, and past the second a Wide may be inexact.
 */
enum { I64_BITS = 62, EXACT_BITS = 64, INEXACT_BITS = 65 };

/* One operation's instruction for each kind of number. */
typedef struct {
    Opcode i64, wide, f32, f64;
} Family;

Expression expression_begin(DType wanted, uint32_t overflow)
{
    return (Expression){.program = {.overflow = overflow}, .wanted = wanted};
}

static Kind kind_of(const Expression *expression, Value value)
{
    return expression->program.node[value.node].kind;
}

static Value apply(Expression *expression, Opcode op, Value value)
{
    value.node = program_apply(&expression->program, op, value.node, 0, 0);
    return value;
}

static Opcode member(Family family, Kind kind)
{
    if (kind == KIND_f32 || kind == KIND_f64)
        return kind == KIND_f32 ? family.f32 : family.f64;
    return kind == KIND_i64 ? family.i64 : family.wide;
}

static Value apply_family(Expression *expression, Family family, Value value)
{
    return apply(expression, member(family, kind_of(expression, value)), value);
}

static DType computed_dtype(DType dtype)
{
    return dtype == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : dtype;
}

Value expression_input(Expression *expression, DType dtype, bool swapped)
{
    static const Kind BITS[] = {[1] = KIND_u8, [2] = KIND_u16, [4] = KIND_u32, [8] = KIND_u64};
    static const Opcode SWAP[] = {[2] = OP_swap_u16, [4] = OP_swap_u32, [8] = OP_swap_u64};
    int size = dtype_size(dtype);
    Value value = {.dtype = dtype, .bits = 8 * size - (dtype_kind(dtype) == 'i')};
    swapped = swapped && size > 1;
    value.stored = swapped || (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64);
    Kind floating = size == 4 ? KIND_f32 : KIND_f64;
    value.node = program_input(&expression->program, value.stored ? BITS[size] : floating);
    return swapped ? apply(expression, SWAP[size], value) : value;
}

Value expression_accumulator(Expression *expression, Kind kind, DType dtype)
{
    Value value = {.dtype = dtype, .node = program_input(&expression->program, kind)};
    if (dtype_is_float(dtype) || dtype_is_float(expression->wanted)) {
        value.dtype = kind == KIND_f32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
        return kind == KIND_Triple ? apply(expression, OP_triple_to_f64, value) : value;
    }
    value.bits = kind == KIND_Triple ? INEXACT_BITS : DBL_MANT_DIG;
    return apply(expression, kind == KIND_Triple ? OP_from_triple : OP_round_f64, value);
}

Value expression_number(Number number)
{
    Value value = {.dtype = DTYPE_FLOAT64, .literal = true, .number = number};
    if (!number.is_float) {
        value.dtype = number.negative || number.magnitude <= INT64_MAX ? DTYPE_INT64 : DTYPE_UINT64;
        value.bits = number.magnitude > 1 ? 64 - __builtin_clzll(number.magnitude - 1) : 0;
    }
    return value;
}

static Value constant(Expression *expression, DType dtype, Kind kind, const void *bytes)
{
    return (Value){.dtype = dtype, .node = program_constant(&expression->program, kind, bytes)};
}

Value expression_exact_sum(Expression *expression, const ExactSum *sum, DType dtype)
{
    if (dtype_is_float(dtype) || dtype_is_float(expression->wanted)) {
        bool overflows;
        double rounded = exact_sum_round(sum, &overflows);
        if (overflows && expression->program.overflow == OVERFLOW_ERROR)
            error_set(&expression->error, ERROR_DATA,
                      "the sum is finite but does not fit float64; use --overflow wrap for inf, or "
                      "--overflow saturate");
        if (overflows && expression->program.overflow == OVERFLOW_SATURATE)
            rounded = copysign(DBL_MAX, rounded);
        return constant(expression, DTYPE_FLOAT64, KIND_f64, &rounded);
    }
    Wide wide = exact_sum_wide(sum);
    Value value = constant(expression, dtype, KIND_Wide, &wide);
    value.bits = INEXACT_BITS;
    return value;
}

/* Gives `value` a node of kind i64, Wide, f32 or f64. */
static Value unpack(Expression *expression, Value value)
{
    static const Opcode FROM[DTYPE_COUNT] = {
        [DTYPE_BOOL] = OP_from_bool,       [DTYPE_INT8] = OP_from_int8,
        [DTYPE_INT16] = OP_from_int16,     [DTYPE_INT32] = OP_from_int32,
        [DTYPE_INT64] = OP_from_int64,     [DTYPE_UINT8] = OP_from_uint8,
        [DTYPE_UINT16] = OP_from_uint16,   [DTYPE_UINT32] = OP_from_uint32,
        [DTYPE_UINT64] = OP_from_uint64,   [DTYPE_FLOAT16] = OP_from_float16,
        [DTYPE_FLOAT32] = OP_from_float32, [DTYPE_FLOAT64] = OP_from_float64,
    };
    Program *program = &expression->program;
    if (value.literal && value.number.is_float) {
        value.node = program_constant(program, KIND_f64, &value.number.real);
    } else if (value.literal) {
        Wide wide = signed_wide(value.number.negative, value.number.magnitude, false);
        value.node =
            program_constant(program, value.dtype == DTYPE_INT64 ? KIND_i64 : KIND_Wide, &wide);
    } else if (value.stored) {
        value = apply(expression, FROM[value.dtype], value);
    }
    value.literal = value.stored = false;
    value.dtype = computed_dtype(value.dtype);
    return value;
}

/* Unpacks a value that something will compute with, so that it must be exact. */
static Value as_operand(Expression *expression, Value value)
{
    value = unpack(expression, value);
    if (dtype_is_float(value.dtype) || value.bits <= EXACT_BITS)
        return value;
    value.bits = EXACT_BITS;
    return apply(expression, OP_require_exact, value);
}

static Value literal_as_float(Expression *expression, double real, DType dtype)
{
    if (dtype == DTYPE_FLOAT64)
        return constant(expression, dtype, KIND_f64, &real);
    Check check = {.overflow = expression->program.overflow};
    float narrow = f64_to_f32(&check, real);
    if (check.fault)
        error_set(&expression->error, ERROR_DATA,
                  "the number %g does not fit float32; use --dtype float64", real);
    return constant(expression, dtype, KIND_f32, &narrow);
}

/* `dtype` is float32 or float64. */
static Value as_float(Expression *expression, Value value, DType dtype)
{
    static const Family TO_F32 = {OP_i64_to_f32, OP_wide_to_f32, .f64 = OP_f64_to_f32};
    static const Family TO_F64 = {OP_i64_to_f64, OP_wide_to_f64, .f32 = OP_f32_to_f64};
    if (value.literal)
        return literal_as_float(expression, value.number.real, dtype);
    value = as_operand(expression, value);
    if (value.dtype != dtype)
        value = apply_family(expression, dtype == DTYPE_FLOAT32 ? TO_F32 : TO_F64, value);
    value.dtype = dtype;
    return value;
}

static Value as_wide(Expression *expression, Value value)
{
    return kind_of(expression, value) == KIND_i64 ? apply(expression, OP_i64_to_wide, value)
                                                  : value;
}

static DType common_dtype(Value a, Value b)
{
    if (a.literal && b.literal && !a.number.is_float && !b.number.is_float)
        return a.number.negative || b.number.negative ? DTYPE_INT64
                                                      : (DType)max64(a.dtype, b.dtype);
    if (a.literal == b.literal)
        return computed_dtype(dtype_promote(a.dtype, b.dtype));
    DType array = a.literal ? b.dtype : a.dtype;
    DType number = a.literal ? a.dtype : b.dtype;
    bool array_decides = dtype_is_float(array) || (array != DTYPE_BOOL && !dtype_is_float(number));
    return array_decides ? computed_dtype(array) : number;
}

static DType widened(const Expression *expression, DType floating)
{
    return expression->wanted == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : floating;
}

/* `bits` bounds the magnitude of the exact result, if the operands are integers. */
static Value combine(Expression *expression, Family family, Value a, Value b, int bits)
{
    Value result = {.dtype = common_dtype(a, b),
                    .bits = bits < EXACT_BITS - 1 ? bits : INEXACT_BITS};
    /* Where a float is wanted, integers stay exact only as long as they are sure to fit. */
    if (!dtype_is_float(result.dtype) && dtype_is_float(expression->wanted) && bits > I64_BITS)
        result.dtype = DTYPE_FLOAT64;
    if (dtype_is_float(result.dtype)) {
        result.dtype = widened(expression, result.dtype);
        a = as_float(expression, a, result.dtype);
        b = as_float(expression, b, result.dtype);
    } else {
        a = as_operand(expression, a);
        b = as_operand(expression, b);
        if (bits > I64_BITS || kind_of(expression, a) != kind_of(expression, b)) {
            a = as_wide(expression, a);
            b = as_wide(expression, b);
        }
    }
    Opcode op = member(family, kind_of(expression, a));
    result.node = program_apply(&expression->program, op, a.node, b.node, 0);
    return result;
}

Value expression_multiply(Expression *expression, Value a, Value b)
{
    static const Family MULTIPLY = {OP_multiply_i64, OP_multiply_wide, OP_multiply_f32,
                                    OP_multiply_f64};
    return combine(expression, MULTIPLY, a, b, a.bits + b.bits);
}

Value expression_add(Expression *expression, Value a, Value b)
{
    static const Family ADD = {OP_add_i64, OP_add_wide, OP_add_f32, OP_add_f64};
    return combine(expression, ADD, a, b, (int)max64(a.bits, b.bits) + 1);
}

Value expression_sqrt(Expression *expression, Value a)
{
    DType dtype = dtype_is_float(a.dtype) ? computed_dtype(a.dtype) : DTYPE_FLOAT64;
    return apply_family(expression, (Family){.f32 = OP_sqrt_f32, .f64 = OP_sqrt_f64},
                        as_float(expression, a, widened(expression, dtype)));
}

DType product_sum_dtype(DType a, DType b)
{
    DType common = computed_dtype(dtype_promote(a, b));
    if (dtype_is_float(a) || dtype_is_float(b))
        return common;
    return dtype_kind(common) == 'u' ? DTYPE_UINT64 : DTYPE_INT64;
}

static Value store_integer(Expression *expression, Value value, DType dtype)
{
    static const Opcode TRUNCATE[] = {[1] = OP_to_u8, [2] = OP_to_u16, [4] = OP_to_u32};
    Program *program = &expression->program;
    value = unpack(expression, value);
    if (dtype_is_float(value.dtype))
        value = apply_family(expression, (Family){.f32 = OP_round_f32, .f64 = OP_round_f64}, value);
    int lowest = program_constant(program, KIND_i64, &(int64_t){dtype_min(dtype)});
    int highest = program_constant(program, KIND_u64, &(uint64_t){dtype_max(dtype)});
    Opcode fit = kind_of(expression, value) == KIND_i64 ? OP_fit_i64 : OP_fit_wide;
    value.node = program_apply(program, fit, value.node, lowest, highest);
    return dtype_size(dtype) < 8 ? apply(expression, TRUNCATE[dtype_size(dtype)], value) : value;
}

static Value store_as(Expression *expression, Value value, DType dtype)
{
    static const Family NONZERO = {OP_nonzero_i64, OP_nonzero_wide, OP_nonzero_f32, OP_nonzero_f64};
    static const Family TO_FLOAT16 = {.f32 = OP_f32_to_float16, .f64 = OP_f64_to_float16};
    if (dtype == DTYPE_BOOL)
        return apply_family(expression, NONZERO, unpack(expression, value));
    if (value.stored && value.dtype == dtype)
        return value;
    if (!dtype_is_float(dtype))
        return store_integer(expression, value, dtype);
    value = unpack(expression, value);
    if (dtype != DTYPE_FLOAT16)
        return as_float(expression, value, dtype);
    /* float32 holds every integer that float16 does not overflow on, so nothing is rounded twice.
     */
    if (!dtype_is_float(value.dtype))
        value = as_float(expression, value, DTYPE_FLOAT32);
    return apply_family(expression, TO_FLOAT16, value);
}

DType expression_store(Expression *expression, Value value)
{
    DType dtype =
        expression->wanted == DTYPE_NONE ? computed_dtype(value.dtype) : expression->wanted;
    expression->program.result = store_as(expression, value, dtype).node;
    return dtype;
}

void expression_sum_products(Expression *expression, Value a, Value b, ExactSum *sum)
{
    static const Family TERM = {OP_term_i64, OP_term_wide, OP_term_f32, OP_term_f64};
    a = as_operand(expression, a);
    b = as_operand(expression, b);
    *sum = exact_sum_for_products(kind_of(expression, a), kind_of(expression, b));
    expression->program.result = apply_family(expression, TERM, a).node;
    expression->program.factor = apply_family(expression, TERM, b).node;
    expression->program.sum_words = sum->partial_words;
}

bool expression_check(const Expression *expression, Error *error)
{
    return expression->error.kind == ERROR_NONE ||
           fail(error, expression->error.kind, "%s", expression->error.message);
}
