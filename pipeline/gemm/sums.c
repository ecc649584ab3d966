#include "pipeline/gemm/sums.h"

#include "kernels/operators.h"

#include <float.h>

/* What the panels hold, for a product of type `dtype`. */
static Kind panel_kind(const GemmJob *job, DType dtype, int64_t depth)
{
    if (dtype_is_float(dtype))
        return dtype == DTYPE_FLOAT32 && dtype_part(job->dtype) != DTYPE_FLOAT64 ? KIND_f32
                                                                                 : KIND_f64;
    /* float64 multiplies small integers exactly, and far faster. */
    double bound = ((double)dtype_max(job->a->dtype) + 1) * ((double)dtype_max(job->b->dtype) + 1) *
                   (double)depth;
    return bound <= ldexp(1, DBL_MANT_DIG) ? KIND_f64 : KIND_u64;
}

GemmSums gemm_sums(const GemmJob *job, int64_t depth)
{
    DType dtype = product_sum_dtype(job->a->dtype, job->b->dtype);
    Kind panel = panel_kind(job, dtype_part(dtype), depth);
    return (GemmSums){panel, product_sum_kind(panel),
                      job->alpha.is_float && panel == KIND_u64 ? DTYPE_FLOAT64 : dtype};
}

bool gemm_scales(Number factor)
{
    return factor.is_float || factor.real != 1;
}

static Value scaled(Expression *expression, Value value, Number factor)
{
    if (!gemm_scales(factor))
        return value;
    return expression_binary(expression, "*",
                             expression_literal(expression, literal_from_number(factor)), value);
}

DType gemm_store_result(Expression *emit, const GemmJob *job, GemmSums sums)
{
    if (job->keeps_sums) {
        expression_hold(emit,
                        (Value){.node = program_input(emit->program,
                                                      accumulator_kind(sums.kind, sums.dtype), 0)});
        return sums.dtype;
    }
    Value value = scaled(emit, expression_accumulator(emit, sums.kind, sums.dtype, 0), job->alpha);
    if (job->c)
        value = expression_binary(
            emit, "+", value,
            scaled(emit, expression_input(emit, job->c->dtype, job->c->swapped, 1), job->beta));
    return expression_store(emit, value);
}
