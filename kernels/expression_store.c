/* Ends an expression: stores its value, with the fill value where that is missing. */
#include "kernels/expression.h"

int expression_hold(Expression *expression, Value value)
{
    return program_output(expression->program, (Output){.node = value.node, .second = NO_NODE});
}

static Value typed_constant(Expression *expression, Number number, DType dtype)
{
    Value literal = expression_literal(expression, literal_from_number(number));
    return expression_load(expression, expression_convert(expression, literal, dtype));
}

/* Of two values that are loaded from one type. */
static int are_equal(Expression *expression, Value a, Value b)
{
    static const Family EQUAL = {OP_equal_i64, OP_equal_wide, OP_equal_f32, OP_equal_f64};
    return program_apply(expression->program, family_member(EQUAL, expression_kind(expression, a)),
                         a.node, b.node, 0);
}

static Value replace_where(Expression *expression, int condition, Value replacement, Value value)
{
    static const Family SELECT = {OP_select_i64, OP_select_wide, OP_select_f32, OP_select_f64};
    value.node = program_apply(expression->program,
                               family_member(SELECT, expression_kind(expression, value)), condition,
                               replacement.node, value.node);
    return value;
}

/* A node that says whether the value is missing, or NO_NODE if it never is. */
static int find_missing(Expression *expression, Value value, const Marks *marks)
{
    static const Family IS_NAN = {.f32 = OP_isnan_f32, .f64 = OP_isnan_f64};
    Value loaded = expression_load(expression, value);
    int missing = NO_NODE;
    if (dtype_is_float(value.dtype))
        missing = program_apply(expression->program,
                                family_member(IS_NAN, expression_kind(expression, loaded)),
                                loaded.node, 0, 0);
    for (int i = 0; i < marks->count; i++) {
        int marked =
            are_equal(expression, loaded, typed_constant(expression, marks->value[i], value.dtype));
        missing = missing == NO_NODE
                      ? marked
                      : program_apply(expression->program, OP_or_u8, missing, marked, 0);
    }
    return missing;
}

/* As expression_convert. The fill value goes in last, so that it is never rounded on the way. */
static Value convert_with_fill(Expression *expression, Value value, DType dtype)
{
    const Fill *fill = expression->fill;
    Number number = fill->value;
    if (!number_cast(&number, dtype) && expression->error.kind == ERROR_NONE) {
        expression_fail(expression, "the fill value %.17g does not fit the result's type, %s",
                        number.real, dtype_name(dtype));
        expression->error.kind = ERROR_USAGE;
    }
    if (expression->error.kind != ERROR_NONE || dtype_is_complex(value.dtype) ||
        (fill->spares_floats && dtype_is_float(dtype)))
        return expression_convert(expression, value, dtype);
    int missing = find_missing(expression, value, &fill->old);
    if (missing == NO_NODE && !fill->is_reserved)
        return expression_convert(expression, value, dtype);
    if (missing == NO_NODE)
        missing = program_constant(expression->program, KIND_u8, &(uint8_t){0});
    if (dtype_is_float(value.dtype) && !dtype_is_float(dtype))
        value = replace_where(expression, missing,
                              typed_constant(expression, (Number){0}, computed_dtype(value.dtype)),
                              expression_load(expression, value));
    Value stored = expression_load(expression, expression_convert(expression, value, dtype));
    Value mark = typed_constant(expression, number, dtype);
    if (fill->is_reserved)
        missing = program_apply(expression->program, OP_reserve_fill, missing,
                                are_equal(expression, stored, mark), 0);
    return expression_convert(expression, replace_where(expression, missing, mark, stored), dtype);
}

DType expression_store(Expression *expression, Value value)
{
    DType dtype =
        expression->output == DTYPE_NONE ? computed_dtype(value.dtype) : expression->output;
    bool fills = expression->fill && expression->fill->is_set;
    expression_hold(expression,
                    (fills ? convert_with_fill : expression_convert)(expression, value, dtype));
    program_prune(expression->program);
    return dtype;
}
