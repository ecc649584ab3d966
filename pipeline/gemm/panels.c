#include "pipeline/gemm/panels.h"

#include "kernels/complex_math.h"
#include "kernels/operators.h"

Spread gemm_spread(const GemmSide *side)
{
    return side->along_depth ? (Spread){side->line_parts, side->depth_parts}
                             : (Spread){side->depth_parts, side->line_parts};
}

static Value spread_out(Expression *expression, const GemmSide *side, Value element, DType part)
{
    Spread spread = gemm_spread(side);
    element = expression_convert(expression, element, dtype_with_parts(part));
    Value re = expression_real_part(expression, element);
    Value im = expression_imaginary_part(expression, element);
    if (spread.slow == 1)
        return element;
    Value is_second = {DTYPE_INT64, program_position(expression->program, 1), .bits = 1};
    if (spread.fast == 1)
        return expression_where(expression, is_second, im, re);
    Value minus = expression_unary(expression, "-", im);
    Complex first = {re, side->along_depth ? minus : im};
    Complex second = {side->along_depth ? im : minus, re};
    Complex row = complex_where(expression, is_second, second, first);
    return expression_complex(expression, row.re, row.im, element.dtype);
}

void gemm_build_load(Program *program, const GemmSide *side, Kind panel)
{
    const Source *source = side->source;
    DType integer = dtype_kind(source->dtype) == 'i' ? DTYPE_INT64 : DTYPE_UINT64;
    DType floating = panel == KIND_f32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    DType stored = gemm_spread(side).fast == 2 ? dtype_with_parts(floating) : floating;
    Expression expression =
        expression_begin(program, panel == KIND_u64 ? integer : stored, OVERFLOW_ERROR);
    Value value = expression_input(&expression, source->dtype, source->swapped, 0);
    if (side->line_parts * side->depth_parts > 1)
        value = spread_out(&expression, side, value, floating);
    expression_store(&expression, value);
}
