#include "kernels/operators.h"

#include "core/sizes.h"
#include "kernels/checked_indexes.h"
#include "kernels/complex.h"

#include <ctype.h>
#include <float.h>

enum { MOST_TRUE_BITS = 126, LONGEST_PRODUCT_CHAIN = 4 };

#define FLOATS(name)                                   \
    {                                                  \
        .f32 = OP_##name##_f32, .f64 = OP_##name##_f64 \
    }
#define INTEGERS(name)                                   \
    {                                                    \
        .i64 = OP_##name##_i64, .wide = OP_##name##_wide \
    }
#define NUMBERS(name)                                                       \
    {                                                                       \
        OP_##name##_i64, OP_##name##_wide, OP_##name##_f32, OP_##name##_f64 \
    }

static int compute(Expression *expression, Family family, Value a, Value b)
{
    return program_apply(expression->program, family_member(family, expression_kind(expression, a)),
                         a.node, b.node, 0);
}

static Value in_floats(Expression *expression, Family family, DType dtype, Value a, Value b)
{
    a = expression_as_float(expression, a, dtype);
    b = expression_as_float(expression, b, dtype);
    return (Value){.dtype = dtype, .node = compute(expression, family, a, b)};
}

/* Gives two loaded integers one kind. */
static void match_kinds(Expression *expression, Value *a, Value *b, bool wide)
{
    if (wide || expression_kind(expression, *a) != expression_kind(expression, *b)) {
        *a = expression_as_wide(expression, *a);
        *b = expression_as_wide(expression, *b);
    }
}

/* What an integer operation can make of its operands. */
typedef struct {
    int bits;
    Range range;
    bool wide; /* i64 could overflow */
} Growth;

static Growth grows_to(int bits, Range beyond)
{
    return (Growth){(int)min64(bits, MOST_TRUE_BITS + 1), bits > I64_BITS ? beyond : RANGE_EXACT,
                    bits > I64_BITS};
}

static Value in_integers(Expression *expression, Family family, DType dtype, Value a, Value b,
                         Growth growth)
{
    match_kinds(expression, &a, &b, growth.wide);
    return (Value){.dtype = dtype == DTYPE_BOOL ? DTYPE_INT8 : dtype,
                   .node = compute(expression, family, a, b),
                   .bits = growth.bits,
                   .range = growth.range};
}

static int exact_bits(Value value)
{
    return value.range == RANGE_EXACT ? value.bits : 64;
}

/* Bools, floats, or else integers that grow as given. */
static Value combine(Expression *expression, const Operator *self, Value a, Value b, Growth growth)
{
    DType dtype = common_dtype(a, b);
    if (dtype == DTYPE_BOOL && self->on_bools)
        return bool_value(program_apply(expression->program, self->on_bools,
                                        expression_truth(expression, a).node,
                                        expression_truth(expression, b).node, 0));
    if (dtype_is_float(dtype) && self->family.f32)
        return in_floats(expression, self->family, expression_float_dtype(expression, dtype), a, b);
    if (dtype_is_float(dtype)) {
        expression_fail(expression, "%s needs integers with a common type, not %s and %s%s",
                        self->name, dtype_name(a.dtype), dtype_name(b.dtype),
                        self->name[0] == '^' ? "; a power is written **" : "");
        return a;
    }
    a = expression_exact(expression, a);
    return in_integers(expression, self->family, dtype, a, expression_exact(expression, b), growth);
}

/* Integers may pass 64 bits on the way to a float, and so may plain numbers. */
static bool may_pass_64_bits(const Expression *expression, const Value *in, int bits)
{
    return !dtype_is_float(common_dtype(in[0], in[1])) && bits > I64_BITS &&
           (dtype_is_float(expression->wanted) || (in[0].weak && in[1].weak));
}

/* Computes in integers and in float64, so that only the elements that need it lose exactness. */
static Value with_estimate(Expression *expression, const Operator *self, const Value *in)
{
    Value a = expression_as_wide(expression, expression_load(expression, in[0]));
    Value b = expression_as_wide(expression, expression_load(expression, in[1]));
    Value result = in_integers(expression, self->family, common_dtype(in[0], in[1]), a, b,
                               grows_to(MOST_TRUE_BITS + 1, RANGE_LOW_BITS));
    if (a.range != RANGE_EXACT || b.range != RANGE_EXACT) {
        result.node =
            program_apply(expression->program, OP_taint_wide, result.node, a.node, b.node);
        result.range = RANGE_UNKNOWN;
    }
    result.has_estimate = true;
    result.estimate = in_floats(expression, self->family, DTYPE_FLOAT64, in[0], in[1]).node;
    return result;
}

static Value add(Expression *expression, const Operator *self, const Value *in)
{
    DType dtype = common_dtype(in[0], in[1]);
    if (dtype == DTYPE_BOOL && !self->on_bools)
        expression_fail(expression, "cannot subtract or negate bools; use ^ or ~, or cast to int8");
    int bits = (int)max64(in[0].bits, in[1].bits) + 1;
    if (!may_pass_64_bits(expression, in, bits)) {
        bits = (int)max64(exact_bits(in[0]), exact_bits(in[1])) + 1;
        return combine(expression, self, in[0], in[1], grows_to(bits, RANGE_TRUE));
    }
    if (bits > MOST_TRUE_BITS || max64(in[0].range, in[1].range) > RANGE_TRUE ||
        !dtype_is_float(expression->wanted))
        return with_estimate(expression, self, in);
    Value a = expression_load(expression, in[0]);
    return in_integers(expression, self->family, dtype, a, expression_load(expression, in[1]),
                       grows_to(bits, RANGE_TRUE));
}

static Value multiply(Expression *expression, const Operator *self, const Value *in)
{
    int bits = exact_bits(in[0]) + exact_bits(in[1]);
    if (may_pass_64_bits(expression, in, bits))
        return with_estimate(expression, self, in);
    return combine(expression, self, in[0], in[1], grows_to(bits, RANGE_LOW_BITS));
}

static Value divide_whole(Expression *expression, const Operator *self, const Value *in)
{
    bool is_remainder = self->name[0] == '%';
    int bits = (int)max64(exact_bits(in[0]), exact_bits(in[1]));
    Operator own = *self;
    if (bits <= SHORT_BITS)
        own.family.i64 = is_remainder ? OP_remainder_short : OP_floor_divide_short;
    Growth growth = is_remainder ? (Growth){exact_bits(in[1]), RANGE_EXACT, bits > I64_BITS}
                                 : grows_to(exact_bits(in[0]), RANGE_TRUE);
    return combine(expression, &own, in[0], in[1], growth);
}

static Value extreme(Expression *expression, const Operator *self, const Value *in)
{
    int bits = (int)max64(exact_bits(in[0]), exact_bits(in[1]));
    return combine(expression, self, in[0], in[1], (Growth){.bits = bits});
}

static Value bitwise(Expression *expression, const Operator *self, const Value *in)
{
    int bits = (int)max64(exact_bits(in[0]), exact_bits(in[1])) + 1;
    Value result = combine(expression, self, in[0], in[1], (Growth){.bits = bits});
    if (expression_kind(expression, result) == KIND_Wide && bits > I64_BITS)
        result.range = RANGE_TRUE;
    else if (result.bits > I64_BITS)
        result.bits = I64_BITS + 1;
    return result;
}

static Value shift_right(Expression *expression, const Operator *self, const Value *in)
{
    return combine(expression, self, in[0], in[1], (Growth){.bits = exact_bits(in[0])});
}

static bool is_count(Value value, int most)
{
    return value.literal && !dtype_is_float(value.dtype) && value.real >= 0 && value.real <= most;
}

static Value shift_left(Expression *expression, const Operator *self, const Value *in)
{
    int bits = exact_bits(in[0]) + (is_count(in[1], 64) ? (int)in[1].real : 64);
    if (bits <= I64_BITS && !dtype_is_float(in[0].dtype))
        return expression_binary(expression, "*", in[0],
                                 expression_integer(expression, INT64_C(1) << (int)in[1].real));
    return combine(expression, self, in[0], in[1], grows_to(bits, RANGE_LOW_BITS));
}

static Value real_function(Expression *expression, const Operator *self, const Value *in)
{
    Value last = in[self->arguments - 1];
    DType dtype = expression_float_dtype(expression, common_dtype(in[0], last));
    return in_floats(expression, self->family, dtype, in[0], last);
}

/* The exponents that NumPy treats apart, and so rounds correctly. */
static Value float_power(Expression *expression, const Operator *self, const Value *in)
{
    double exponent = in[1].literal ? in[1].real : 0;
    if (exponent != 2 && exponent != 1 && exponent != 0.5 && exponent != -1)
        return real_function(expression, self, in);
    Value base = expression_as_float(
        expression, in[0], expression_float_dtype(expression, common_dtype(in[0], in[1])));
    if (exponent == 2)
        return expression_binary(expression, "*", base, base);
    if (exponent == -1)
        return expression_binary(expression, "/", expression_integer(expression, 1), base);
    return exponent == 1 ? base : expression_unary(expression, "sqrt", base);
}

static Value power(Expression *expression, const Operator *self, const Value *in)
{
    DType dtype = common_dtype(in[0], in[1]);
    int bits = is_count(in[1], 64) ? exact_bits(in[0]) * (int)in[1].real : MOST_TRUE_BITS;
    if (dtype_is_float(dtype))
        return float_power(expression, self, in);
    if (may_pass_64_bits(expression, in, bits))
        return with_estimate(expression, self, in);
    if (!is_count(in[1], LONGEST_PRODUCT_CHAIN) || in[1].real < 2 || bits > I64_BITS) {
        Growth growth = grows_to(bits, RANGE_LOW_BITS);
        growth.wide = true;
        return combine(expression, self, in[0], in[1], growth);
    }
    Value base = expression_load(expression, in[0]);
    base.dtype = dtype;
    Value result = base;
    for (int factors = 1; factors < (int)in[1].real; factors++)
        result = expression_binary(expression, "*", result, base);
    return result;
}

/* --dtype does not widen a comparison, which would change what `x == 0.1` means. */
static Value compare(Expression *expression, const Operator *self, const Value *in)
{
    bool swaps = self->name[0] == '>';
    Value a = in[swaps];
    Value b = in[!swaps];
    int node;
    if (dtype_is_float(a.dtype) || dtype_is_float(b.dtype)) {
        node = in_floats(expression, self->family, common_dtype(a, b), a, b).node;
    } else {
        a = expression_exact(expression, a);
        b = expression_exact(expression, b);
        node = in_integers(expression, self->family, DTYPE_INT8, a, b, (Growth){0}).node;
    }
    return bool_value(
        self->name[0] == '!' ? program_apply(expression->program, OP_not_u8, node, 0, 0) : node);
}

static Value choose(Expression *expression, const Operator *self, const Value *in)
{
    int condition = expression_truth(expression, in[0]).node;
    DType dtype = common_dtype(in[1], in[2]);
    Value a;
    Value b;
    if (dtype_is_float(dtype)) {
        dtype = expression_float_dtype(expression, dtype);
        a = expression_as_float(expression, in[1], dtype);
        b = expression_as_float(expression, in[2], dtype);
    } else {
        a = expression_load(expression, in[1]);
        b = expression_load(expression, in[2]);
        match_kinds(expression, &a, &b, false);
    }
    Opcode op = family_member(self->family, expression_kind(expression, a));
    Value result = {.dtype = dtype,
                    .node = program_apply(expression->program, op, condition, a.node, b.node),
                    .bits = (int)max64(a.bits, b.bits),
                    .range = (Range)max64(a.range, b.range)};
    result.has_estimate = a.has_estimate || b.has_estimate;
    if (result.has_estimate) {
        a = expression_as_float(expression, in[1], DTYPE_FLOAT64);
        b = expression_as_float(expression, in[2], DTYPE_FLOAT64);
        result.estimate =
            program_apply(expression->program, OP_select_f64, condition, a.node, b.node);
    }
    return dtype == DTYPE_BOOL ? expression_truth(expression, result) : result;
}

static Value same(Expression *expression, const Operator *self, const Value *in)
{
    (void)expression, (void)self;
    return in[0];
}

/* Integers are whole already. */
static Value rounding(Expression *expression, const Operator *self, const Value *in)
{
    return dtype_is_float(in[0].dtype) ? real_function(expression, self, in) : in[0];
}

static Value round_integer(Expression *expression, Value a, int digits)
{
    enum { MOST_DIGITS = 19 };
    Number unit = {.magnitude = 1, .real = pow(10, digits)};
    for (int i = 0; i < digits && i < MOST_DIGITS; i++)
        unit.magnitude *= 10;
    if (digits > MOST_DIGITS)
        return expression_binary(expression, "*", a, expression_integer(expression, 0));
    Value step = expression_literal(expression, literal_from_number(unit));
    Value below = expression_binary(expression, "//", a, step);
    Value odd = expression_binary(expression, "&", below, expression_integer(expression, 1));
    Value rest =
        expression_binary(expression, "+", expression_binary(expression, "%", a, step), odd);
    Value half = expression_integer(expression, (int64_t)(unit.magnitude / 2));
    Value steps =
        expression_binary(expression, "+", below, expression_binary(expression, ">", rest, half));
    return expression_binary(expression, "*", steps, step);
}

/* A float goes as in NumPy: scale by a power of ten, round, and scale back. */
static Value round_to_decimals(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    if (!in[1].literal || dtype_is_float(in[1].dtype) || fabs(in[1].real) > DBL_MAX_10_EXP) {
        expression_fail(expression, "round takes a whole number of decimals, up to 308");
        return in[0];
    }
    bool up = in[1].real >= 0;
    if (!dtype_is_float(in[0].dtype))
        return up ? in[0] : round_integer(expression, in[0], (int)-in[1].real);
    Value scale = expression_real(expression, pow(10, fabs(in[1].real)));
    Value scaled = expression_binary(expression, up ? "*" : "/", in[0], scale);
    return expression_binary(expression, up ? "/" : "*",
                             expression_unary(expression, "round", scaled), scale);
}

static Value constant_like(Expression *expression, Value like, int64_t integer)
{
    return expression_convert(expression, expression_integer(expression, integer), like.dtype);
}

static Value negative(Expression *expression, const Operator *self, const Value *in)
{
    if (dtype_is_float(in[0].dtype))
        return real_function(expression, self, in);
    Value zero = in[0].dtype == DTYPE_BOOL ? in[0] : expression_integer(expression, 0);
    return expression_binary(expression, "-", zero, in[0]);
}

static Value absolute(Expression *expression, const Operator *self, const Value *in)
{
    if (dtype_is_float(in[0].dtype) || in[0].dtype == DTYPE_BOOL)
        return rounding(expression, self, in);
    Value a = expression_exact(expression, in[0]);
    return in_integers(expression, self->family, a.dtype, a, a, grows_to(a.bits, RANGE_EXACT));
}

static Value sign(Expression *expression, const Operator *self, const Value *in)
{
    if (dtype_is_float(in[0].dtype) || in[0].dtype == DTYPE_BOOL)
        return rounding(expression, self, in);
    Value low = expression_binary(expression, "minimum", in[0], expression_integer(expression, 1));
    Value result =
        expression_binary(expression, "maximum", low, expression_integer(expression, -1));
    result.dtype = in[0].dtype;
    result.bits = 0;
    return result;
}

static Value invert(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    Value a = in[0];
    if (dtype_is_float(a.dtype))
        expression_fail(expression, "~ needs an integer or a bool, not %s", dtype_name(a.dtype));
    if (dtype_is_float(a.dtype) || a.dtype == DTYPE_BOOL)
        return bool_value(program_apply(expression->program, OP_not_u8,
                                        expression_truth(expression, a).node, 0, 0));
    Number ones = {.magnitude = dtype_max(a.dtype), .real = (double)dtype_max(a.dtype)};
    if (dtype_kind(a.dtype) == 'i' || a.weak)
        ones = number_from_int(-1);
    return expression_binary(expression, "-",
                             expression_literal(expression, literal_from_number(ones)), a);
}

/* Of the magnitude, as in NumPy. */
static Value bit_count(Expression *expression, const Operator *self, const Value *in)
{
    if (dtype_is_float(in[0].dtype)) {
        expression_fail(expression, "%s needs an integer or a bool, not %s", self->name,
                        dtype_name(in[0].dtype));
        return in[0];
    }
    /* Every magnitude fits, so no message about overflow is to name this type. */
    uint32_t targets = expression->program->targets;
    Value bits =
        expression_convert(expression, expression_unary(expression, "abs", in[0]), DTYPE_UINT64);
    expression->program->targets = targets;
    return (Value){DTYPE_UINT8,
                   program_apply(expression->program, OP_population_count, bits.node, 0, 0),
                   .stored = true, .bits = 8};
}

static Value classify(Expression *expression, const Operator *self, const Value *in)
{
    if (!dtype_is_float(in[0].dtype))
        return constant_like(expression, bool_value(0), self->family.f32 == OP_isfinite_f32);
    Value a = expression_load(expression, in[0]);
    return bool_value(compute(expression, self->family, a, a));
}

static Value imaginary_part(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    return constant_like(expression, in[0], 0);
}

static Value angle(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    return expression_binary(expression, "arctan2", expression_integer(expression, 0), in[0]);
}

/* For a float that is known to be a small whole number. */
static Value to_short(Expression *expression, const Operator *self, const Value *in)
{
    Value a = expression_load(expression, in[0]);
    return (Value){DTYPE_INT32, compute(expression, self->family, a, a), .bits = SHORT_BITS};
}

/* Makes a narrower float a float64, and leaves any other value as it is. */
static Value widen_float(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    return computed_dtype(in[0].dtype) == DTYPE_FLOAT32
               ? expression_as_float(expression, in[0], DTYPE_FLOAT64)
               : in[0];
}

/* |a - b| as a float64 that is 0 only if they are the same number or both NaN, whatever the types.
 */
static Value distance(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    Value side[2];
    for (int i = 0; i < 2; i++) {
        /* A plain number takes an array's float type, as it does in a comparison. */
        bool adopts =
            in[i].weak && dtype_is_float(in[!i].dtype) && fabs(in[i].real) <= (double)FLT_MAX;
        side[i] =
            adopts ? expression_as_float(expression, in[i], common_dtype(in[0], in[1])) : in[i];
    }
    Value a = expression_as_float(expression, side[0], DTYPE_FLOAT64);
    Value b = expression_as_float(expression, side[1], DTYPE_FLOAT64);
    Value nan_a = expression_unary(expression, "isnan", a);
    Value nans =
        expression_binary(expression, "&", nan_a, expression_unary(expression, "isnan", b));
    Value alike =
        expression_binary(expression, "|", nans, expression_binary(expression, "==", a, b));
    Value zero = expression_real(expression, 0);
    Value rough =
        expression_where(expression, alike, zero, expression_binary(expression, "-", a, b));
    Value loss_a = expression_rounding_loss(expression, side[0]);
    Value fine =
        expression_binary(expression, "-", loss_a, expression_rounding_loss(expression, side[1]));
    return expression_unary(expression, "abs", expression_binary(expression, "+", rough, fine));
}

/* NaN becomes 0, and an infinity the largest number of its type. */
static Value make_finite(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    Value x = in[0];
    if (!dtype_is_float(x.dtype))
        return x;
    double most = x.dtype == DTYPE_FLOAT16   ? 65504
                  : x.dtype == DTYPE_FLOAT32 ? (double)FLT_MAX
                                             : DBL_MAX;
    Value bounded = expression_binary(expression, "minimum", x, expression_real(expression, most));
    bounded = expression_binary(expression, "maximum", bounded, expression_real(expression, -most));
    return expression_where(expression, expression_unary(expression, "isnan", x),
                            expression_real(expression, 0), bounded);
}

/* in[1] where in[0] is the value that the operator is named for, else in[2]; in the type of in[0].
 */
static Value replace_special(Expression *expression, const Operator *self, const Value *in)
{
    if (!dtype_is_float(in[0].dtype))
        return in[2];
    Value infinity =
        expression_real(expression, strcmp(self->name, "_if_posinf") == 0 ? HUGE_VAL : -HUGE_VAL);
    Value found = strcmp(self->name, "_if_nan") == 0
                      ? expression_unary(expression, "isnan", in[0])
                      : expression_binary(expression, "==", in[0], infinity);
    DType dtype = expression_float_dtype(expression, in[0].dtype);
    return expression_where(expression, found, expression_as_float(expression, in[1], dtype),
                            in[2]);
}

#define REAL(name, instruction, arguments)                     \
    {                                                          \
        name, arguments, real_function, FLOATS(instruction), 0 \
    }

const Operator OPERATORS[] = {
    {"+", 2, add, NUMBERS(add), OP_or_u8},
    {"-", 2, add, NUMBERS(subtract), 0},
    {"*", 2, multiply, NUMBERS(multiply), OP_and_u8},
    {"//", 2, divide_whole, NUMBERS(floor_divide), 0},
    {"%", 2, divide_whole, NUMBERS(remainder), 0},
    {"**", 2, power, {0, OP_power_wide, OP_pow_f32, OP_pow_f64}, 0},
    {"&", 2, bitwise, INTEGERS(and), OP_and_u8},
    {"|", 2, bitwise, INTEGERS(or), OP_or_u8},
    {"^", 2, bitwise, INTEGERS(xor), OP_xor_u8},
    {"<<", 2, shift_left, {.wide = OP_shift_left_wide}, 0},
    {">>", 2, shift_right, INTEGERS(shift_right), 0},
    {"<", 2, compare, NUMBERS(less), 0},
    {">", 2, compare, NUMBERS(less), 0},
    {"<=", 2, compare, NUMBERS(less_equal), 0},
    {">=", 2, compare, NUMBERS(less_equal), 0},
    {"==", 2, compare, NUMBERS(equal), 0},
    {"!=", 2, compare, NUMBERS(equal), 0},
    {"+", 1, same, {0}, 0},
    {"-", 1, negative, FLOATS(negative), 0},
    {"~", 1, invert, {0}, 0},
    {"bitwise_count", 1, bit_count, {0}, 0},
    {"minimum", 2, extreme, NUMBERS(minimum), OP_and_u8},
    {"maximum", 2, extreme, NUMBERS(maximum), OP_or_u8},
    {"where", 3, choose, NUMBERS(select), 0},
    {"abs", 1, absolute, NUMBERS(abs), 0},
    {"sign", 1, sign, FLOATS(sign), 0},
    {"floor", 1, rounding, FLOATS(floor), 0},
    {"ceil", 1, rounding, FLOATS(ceil), 0},
    {"trunc", 1, rounding, FLOATS(trunc), 0},
    {"round", 1, rounding, FLOATS(rint), 0},
    {"round", 2, round_to_decimals, {0}, 0},
    {"isnan", 1, classify, FLOATS(isnan), 0},
    {"isinf", 1, classify, FLOATS(isinf), 0},
    {"isfinite", 1, classify, FLOATS(isfinite), 0},
    {"real", 1, same, {0}, 0},
    {"conj", 1, same, {0}, 0},
    {"imag", 1, imaginary_part, {0}, 0},
    {"angle", 1, angle, {0}, 0},
    {"_short", 1, to_short, {.f32 = OP_f32_to_short, .f64 = OP_f64_to_short}, 0},
    {"_widen", 1, widen_float, {0}, 0},
    {"_finite", 1, make_finite, {0}, 0},
    {"_if_nan", 3, replace_special, {0}, 0},
    {"_if_posinf", 3, replace_special, {0}, 0},
    {"_if_neginf", 3, replace_special, {0}, 0},
    {"_label", 2, checked_label, {0}, 0},
    {"_index", 2, checked_index, {0}, 0},
    {"_distance", 2, distance, {0}, 0},
    REAL("/", divide, 2),
    REAL("arctan2", atan2, 2),
    REAL("hypot", hypot, 2),
    REAL("sqrt", sqrt, 1),
    REAL("cbrt", cbrt, 1),
    REAL("exp", exp, 1),
    REAL("expm1", expm1, 1),
    REAL("log", log, 1),
    REAL("log1p", log1p, 1),
    REAL("log2", log2, 1),
    REAL("log10", log10, 1),
    REAL("sin", sin, 1),
    REAL("cos", cos, 1),
    REAL("tan", tan, 1),
    REAL("arcsin", asin, 1),
    REAL("arccos", acos, 1),
    REAL("arctan", atan, 1),
    REAL("sinh", sinh, 1),
    REAL("cosh", cosh, 1),
    REAL("tanh", tanh, 1),
    REAL("arcsinh", asinh, 1),
    REAL("arccosh", acosh, 1),
    REAL("arctanh", atanh, 1),
    REAL("erf", erf, 1),
    {NULL, 0, NULL, {0}, 0},
};

const Operator *operator_named(const char *name, int arguments)
{
    for (const Operator *op = OPERATORS; op->name; op++)
        if (op->arguments == arguments && strcmp(op->name, name) == 0)
            return op;
    return NULL;
}

Value expression_apply(Expression *expression, const Operator *op, const Value *argument)
{
    /* As in NumPy, a function of written numbers has a type of its own. One of whole-array
     * reductions stays a plain number, so that x / sqrt(sum(x * x)) keeps the type of x. */
    bool weak = true;
    bool literal = true;
    bool has_complex = false;
    bool is_difference = strcmp(op->name, "-") == 0;
    for (int i = 0; i < op->arguments; i++) {
        has_complex |= dtype_is_complex(argument[i].dtype);
        weak &= argument[i].weak;
        literal &= argument[i].literal;
        is_difference |= argument[i].is_difference;
    }
    Value result =
        has_complex ? complex_apply(expression, op, argument) : op->rule(expression, op, argument);
    /* The parser leaves operators between written complex numbers, as in 1 + 2j, to this. */
    result.literal =
        literal && dtype_is_complex(result.dtype) && !isalpha((unsigned char)op->name[0]);
    result.weak = weak && (!literal || result.literal);
    result.real = 0;
    result.is_difference = is_difference;
    return result;
}

Value expression_unary(Expression *expression, const char *name, Value a)
{
    return expression_apply(expression, operator_named(name, 1), &a);
}

Value expression_binary(Expression *expression, const char *name, Value a, Value b)
{
    return expression_apply(expression, operator_named(name, 2), (Value[]){a, b});
}

Value expression_where(Expression *expression, Value condition, Value a, Value b)
{
    return expression_apply(expression, operator_named("where", 3), (Value[]){condition, a, b});
}
