#include "kernels/weighted_reduction.h"

#include "kernels/operators.h"
#include "kernels/reduction_finish.h"

static Value zero_where(Expression *expression, Value condition, Value value)
{
    return expression_where(expression, condition, expression_integer(expression, 0), value);
}

/* The sum of the products, with that of the weights as its count. */
static ReductionState fold_to_mean(Expression *expression, ReductionRule rule, Value x,
                                   Value weight, int64_t length, bool whole)
{
    static const ReductionRule SUM = {.reducer = REDUCER_SUM};
    Value product = expression_binary(expression, "*", x, weight);
    if (rule.skips_nan) {
        Value is_nan = expression_unary(expression, "isnan", x);
        product = zero_where(expression, is_nan, product);
        weight = zero_where(expression, is_nan, weight);
    }
    ReductionState self = reduction_fold(expression, SUM, &product, length, whole, 0);
    self.count_output = reduction_fold(expression, SUM, &weight, length, whole, 0).output;
    self.rule = rule;
    return self;
}

static int fold_part(Expression *expression, Value part, Value weight)
{
    int node = expression_as_float(expression, part, DTYPE_FLOAT64).node;
    return program_output(
        expression->program,
        (Output){.fold = FOLD_weighted_moments, .node = node, .second = weight.node});
}

static ReductionState fold_to_variance(Expression *expression, ReductionRule rule, Value x,
                                       Value weight)
{
    bool is_complex = dtype_is_complex(x.dtype);
    Value real = is_complex ? expression_real_part(expression, x) : x;
    Value is_nan = expression_unary(expression, "isnan", x);
    /* The fold passes over a weight of 0, and a weight that is NaN spoils the result. */
    weight = expression_where(expression, is_nan,
                              expression_real(expression, rule.skips_nan ? 0 : (double)NAN),
                              expression_as_float(expression, weight, DTYPE_FLOAT64));
    weight.node = program_apply(expression->program, OP_check_weight, weight.node, 0, 0);
    ReductionState self = {rule,
                           real,
                           expression_kind(expression, real),
                           real.dtype,
                           .output = fold_part(expression, real, weight),
                           .count_output = NO_OUTPUT,
                           .imaginary_output = NO_OUTPUT,
                           .added_output = NO_OUTPUT,
                           .imaginary_added_output = NO_OUTPUT};
    if (is_complex)
        self.imaginary_output =
            fold_part(expression, expression_imaginary_part(expression, x), weight);
    return self;
}

ReductionState weighted_fold(Expression *expression, ReductionRule rule, const Value *argument,
                             int64_t length, bool whole)
{
    Value x = argument[0];
    Value weight = expression_require_real(expression, argument[1]);
    Value real = dtype_is_complex(x.dtype) ? expression_real_part(expression, x) : x;
    /* Both get the type of numpy.average's result. */
    DType dtype = expression_float_dtype(expression, common_dtype(real, weight));
    x = dtype_is_complex(x.dtype) ? expression_convert(expression, x, dtype_with_parts(dtype))
                                  : expression_as_float(expression, x, dtype);
    weight = expression_as_float(expression, weight, dtype);
    return rule.reducer == REDUCER_MEAN ? fold_to_mean(expression, rule, x, weight, length, whole)
                                        : fold_to_variance(expression, rule, x, weight);
}

Value weighted_mean_finish(Expression *expression, const ReductionState *state,
                           const Program *folding, const void *states, int64_t length)
{
    ReductionState sum = *state;
    sum.rule = (ReductionRule){.reducer = REDUCER_SUM};
    sum.count_output = NO_OUTPUT;
    Value products = reduction_finish(expression, &sum, folding, states, length);
    sum.output = state->count_output;
    sum.imaginary_output = NO_OUTPUT;
    sum.dtype = dtype_part(sum.dtype);
    Value weights = reduction_finish(expression, &sum, folding, states, length);
    weights =
        expression_where(expression, weights, weights, expression_real(expression, (double)NAN));
    return expression_binary(expression, "/", products, weights);
}
