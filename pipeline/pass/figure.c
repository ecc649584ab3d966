#include "pipeline/pass/figure.h"

#include "kernels/reduction_finish.h"

#include <string.h>

void figure_take(Figure *figure, const Context *context, const PassCode *code, int group,
                 int reduction, const char *states, Program *spare)
{
    const ReductionState *state = &code->group[group].state[reduction];
    const Program *folding = &code->program[code->group[group].folding];
    if (state->rule.reducer == REDUCER_TALLY)
        memcpy(figure->bins, states + program_output_offset(folding, state->output, 1),
               (size_t)state->rule.bins * sizeof figure->bins[0]);
    figure->is_exact_integer = !dtype_is_float(dtype_part(state->dtype)) &&
                               reduction_exact_sum(state, folding, states, &figure->sum);

    figure->count = (int64_t)context->reduced[reduction].constant[0];

    Expression expression = expression_begin(spare, DTYPE_NONE, OVERFLOW_SATURATE);
    Value value = code_whole_result(context, &expression, reduction);
    int stored = expression_convert(&expression, value, value.dtype).node;
    decimal_format(figure->text, value.dtype, spare->node[stored].constant);
    if (dtype_is_complex(value.dtype))
        value = expression_real_part(&expression, value);
    int real = expression_as_float(&expression, value, DTYPE_FLOAT64).node;
    figure->number = f64_from_bits(spare->node[real].constant[0]);
}

void figure_add_text(const Figure *figure, Text *out)
{
    if (figure->is_exact_integer)
        exact_sum_add_digits(&figure->sum, out);
    else
        text_add(out, figure->text);
}
