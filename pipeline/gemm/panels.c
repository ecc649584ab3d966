#include "pipeline/gemm/panels.h"

#include "kernels/complex_math.h"
#include "kernels/operators.h"
#include "pipeline/pass/code.h"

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
    Value is_second = {DTYPE_INT64, program_position(expression->program, TAG_POSITION), .bits = 1};
    if (spread.fast == 1)
        return expression_where(expression, is_second, im, re);
    Value minus = expression_unary(expression, "-", im);
    Complex first = {re, side->along_depth ? minus : im};
    Complex second = {side->along_depth ? im : minus, re};
    Complex row = complex_where(expression, is_second, second, first);
    return expression_complex(expression, row.re, row.im, element.dtype);
}

static DType real_dtype(Kind panel, bool is_signed)
{
    if (panel == KIND_u8)
        return is_signed ? DTYPE_INT8 : DTYPE_UINT8;
    if (panel == KIND_u64)
        return is_signed ? DTYPE_INT64 : DTYPE_UINT64;
    return panel == KIND_f32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

bool gemm_build_load(Program *program, const GemmSide *side, Kind panel, bool is_signed,
                     DType wanted, uint32_t overflow, Error *error)
{
    Expression expression = expression_begin(program, wanted, overflow);
    Value value = {0};
    if (!edge_lower(&side->load.edge, &expression, NULL, &value, error))
        return false;
    DType real = real_dtype(panel, is_signed);
    expression.output = gemm_spread(side).fast == 2 ? dtype_with_parts(real) : real;
    if (side->line_parts * side->depth_parts > 1)
        value = spread_out(&expression, side, value, real);
    store_exactly(&expression, value);
    return check_constants(&expression, error);
}

void gemm_build_fill(Program *program, Kind panel)
{
    DType real = real_dtype(panel, true);
    Expression expression = expression_begin(program, real, OVERFLOW_ERROR);
    expression_store(&expression, expression_input(&expression, real, false, 0));
}
