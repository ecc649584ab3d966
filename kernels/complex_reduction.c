#include "kernels/complex_reduction.h"

#include "kernels/complex_math.h"
#include "kernels/operators.h"
#include "kernels/reduction_finish.h"

static int fold_products(Expression *expression, ReductionRule rule, Value a, Value b)
{
    return reduction_fold(expression, rule, (Value[]){a, b}, LENGTH_UNKNOWN, true, 0).output;
}

/* Each real product has an exact sum of its own. `a` is complex. */
static ReductionState fold_to_dot(Expression *expression, ReductionRule rule, Value a, Value b)
{
    Complex z = complex_parts(expression, a);
    Complex w = dtype_is_complex(b.dtype) ? complex_parts(expression, b) : (Complex){.re = b};
    ReductionState self =
        reduction_fold(expression, rule, (Value[]){z.re, w.re}, LENGTH_UNKNOWN, true, 0);
    self.dtype = dtype_with_parts(self.dtype);
    self.factor_dtype = b.dtype;
    self.imaginary_output = fold_products(expression, rule, z.im, w.re);
    if (dtype_is_complex(b.dtype)) {
        /* Not by the operator, which --dtype would widen. */
        Opcode negative = b.dtype == DTYPE_COMPLEX64 ? OP_negative_f32 : OP_negative_f64;
        Value minus = w.im;
        minus.node = program_apply(expression->program, negative, w.im.node, 0, 0);
        self.added_output = fold_products(expression, rule, z.im, minus);
        self.imaginary_added_output = fold_products(expression, rule, z.re, w.im);
    }
    return self;
}

/* A NaN in either part leaves the whole element out. */
static Complex spread_nans(Expression *expression, Value value)
{
    Complex z = complex_parts(expression, value);
    Value is_nan = expression_unary(expression, "isnan", value);
    Value nan =
        expression_as_float(expression, expression_real(expression, (double)NAN), z.re.dtype);
    /* Not by where(), which --dtype would widen. */
    Opcode select = value.dtype == DTYPE_COMPLEX64 ? OP_select_f32 : OP_select_f64;
    z.re.node = program_apply(expression->program, select, is_nan.node, nan.node, z.re.node);
    z.im.node = program_apply(expression->program, select, is_nan.node, nan.node, z.im.node);
    return z;
}

ReductionState complex_fold(Expression *expression, ReductionRule rule, const Value *argument,
                            int64_t length, bool whole, int position_tag)
{
    Value a = argument[0];
    if (rule.reducer == REDUCER_DOT) {
        bool swaps = !dtype_is_complex(a.dtype);
        return fold_to_dot(expression, rule, argument[swaps], argument[!swaps]);
    }
    if (rule.reducer > REDUCER_STD) {
        bool counts = rule.reducer >= REDUCER_ANY && rule.reducer <= REDUCER_COUNT_NONZERO;
        if (!counts)
            expression_fail(
                expression,
                "complex numbers have no minimum or maximum; take abs(), real() or imag() first");
        a = expression_binary(expression, "!=", a, expression_integer(expression, 0));
        return reduction_fold(expression, rule, &a, length, whole, position_tag);
    }
    Complex z = rule.skips_nan ? spread_nans(expression, a) : complex_parts(expression, a);
    ReductionState self = reduction_fold(expression, rule, &z.re, length, whole, position_tag);
    if (rule.reducer <= REDUCER_MEAN) {
        self.dtype = dtype_with_parts(self.dtype);
        /* A mean has the counts of the real parts. */
        rule.reducer = REDUCER_SUM;
    }
    self.imaginary_output =
        reduction_fold(expression, rule, &z.im, length, whole, position_tag).output;
    return self;
}

Value complex_finish(Expression *expression, const ReductionState *state, const Program *folding,
                     const void *states, int64_t length)
{
    Reducer reducer = state->rule.reducer;
    ReductionState part = *state;
    part.dtype = dtype_part(part.dtype);
    part.rule.reducer = reducer == REDUCER_STD ? REDUCER_VAR : reducer;
    part.imaginary_output = NO_OUTPUT;
    Value re = reduction_finish(expression, &part, folding, states, length);
    part.output = state->imaginary_output;
    part.added_output = state->imaginary_added_output;
    Value im = reduction_finish(expression, &part, folding, states, length);
    if (dtype_is_complex(state->dtype))
        return expression_complex(expression, re, im, DTYPE_COMPLEX128);
    Value variance = expression_binary(expression, "+", re, im);
    return reducer == REDUCER_STD ? expression_unary(expression, "sqrt", variance) : variance;
}
