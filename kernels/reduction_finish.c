#include "kernels/reduction_finish.h"

#include "kernels/complex_reduction.h"
#include "kernels/operators.h"
#include "kernels/reduction_encoding.h"
#include "kernels/weighted_reduction.h"

#include <float.h>

typedef struct {
    Expression *expression;
    const ReductionState *state;
    const Program *folding;
    const char *states;
    int64_t length;
} Finisher;

static int state_word(const Finisher *self, int output, int word)
{
    Kind kind = self->folding->output[output].word;
    if (!self->states)
        return program_input(self->expression->program, kind, output * MOST_FOLD_WORDS + word);
    int64_t offset = program_output_offset(self->folding, output, 1) + word * kind_size(kind);
    return program_constant(self->expression->program, kind, self->states + offset);
}

static int own_word(const Finisher *self, int word)
{
    return state_word(self, self->state->output, word);
}

static Value real_value(int node)
{
    return (Value){.dtype = DTYPE_FLOAT64, .node = node};
}

static Value count_value(int node)
{
    return (Value){.dtype = DTYPE_INT64, .node = node, .bits = LONGEST_BITS};
}

Value reduction_members(Expression *expression, const Program *folding)
{
    return count_value(
        program_input(expression->program, KIND_i64, folding->outputs * MOST_FOLD_WORDS));
}

static Value length_value(const Finisher *self)
{
    return self->state->is_grouped ? reduction_members(self->expression, self->folding)
                                   : expression_integer(self->expression, self->length);
}

static ExactSum exact_sum_of(const Program *folding, int number, const char *states)
{
    const Output *output = &folding->output[number];
    ExactSum sum = {.unit_exponent = output->unit_exponent, .words = output->words};
    memcpy(sum.word, states + program_output_offset(folding, number, 1),
           (size_t)output->words * sizeof sum.word[0]);
    return sum;
}

bool reduction_exact_sum(const ReductionState *state, const Program *folding, const void *states,
                         ExactSum *sum)
{
    if (folding->output[state->output].fold != FOLD_EXACT)
        return false;
    *sum = exact_sum_of(folding, state->output, states);
    if (state->added_output != NO_OUTPUT)
        exact_sum_add(sum, exact_sum_of(folding, state->added_output, states));
    return true;
}

static Value finish_exact_sum(const Finisher *self, const ExactSum *sum)
{
    Expression *expression = self->expression;
    Program *program = expression->program;
    const ReductionState *state = self->state;
    uint64_t divisor = state->rule.reducer == REDUCER_MEAN ? (uint64_t)self->length : 1;
    if (state->count_output != NO_OUTPUT)
        divisor = program->node[state_word(self, state->count_output, 0)].constant[0];
    bool overflows;
    double rounded = exact_sum_round(sum, divisor, &overflows);
    if (!dtype_is_float(state->dtype)) {
        Wide wide = exact_sum_wide(sum);
        return (Value){.dtype = state->dtype,
                       .node = program_constant(program, KIND_Wide, &wide),
                       .bits = 64,
                       .range = RANGE_LOW_BITS,
                       .has_estimate = true,
                       .estimate = program_constant(program, KIND_f64, &rounded)};
    }
    if (overflows && program->overflow == OVERFLOW_ERROR)
        expression_fail(expression, "the sum is finite but does not fit float64; scale the "
                                    "values, or if it is the result use --overflow wrap|saturate");
    if (overflows && program->overflow == OVERFLOW_SATURATE)
        rounded = copysign(DBL_MAX, rounded);
    return real_value(program_constant(program, KIND_f64, &rounded));
}

static Value finish_sum(const Finisher *self)
{
    Expression *expression = self->expression;
    const ReductionState *state = self->state;
    Fold used = self->folding->output[state->output].fold;
    int first = own_word(self, 0);
    int bits = sum_bits(state->element, self->length);
    bool is_mean = state->rule.reducer == REDUCER_MEAN;
    Value sum = {.dtype = is_mean ? DTYPE_INT64 : state->dtype,
                 .node = first,
                 .bits = bits,
                 .is_difference = state->element.is_difference};
    if (used == FOLD_sum_f32 || used == FOLD_sum_f64)
        sum = real_value(used == FOLD_sum_f32
                             ? first
                             : apply(expression, OP_join_f64, first, own_word(self, 1), 0));
    if (used == FOLD_sum_wide) {
        sum.node = apply(expression, OP_join_wide, first, own_word(self, 1), 0);
        sum.range = RANGE_TRUE;
    }
    if (!is_mean)
        return sum;
    sum = used == FOLD_sum_wide ? real_value(apply(expression, OP_long_to_f64, sum.node, 0, 0))
                                : expression_as_float(expression, sum, DTYPE_FLOAT64);
    Value count = state->count_output == NO_OUTPUT
                      ? length_value(self)
                      : count_value(state_word(self, state->count_output, 0));
    return expression_binary(expression, "/", sum, count);
}

static Value finish_moments(const Finisher *self)
{
    Expression *expression = self->expression;
    const ReductionRule *rule = &self->state->rule;
    Value count = real_value(own_word(self, MOMENT_COUNT));
    int rounded = own_word(self, MOMENT_SQUARES);
    Value squares =
        real_value(apply(expression, OP_join_f64, rounded, own_word(self, MOMENT_SQUARES + 1), 0));
    Value zero = expression_real(expression, 0);
    Value freedom = expression_binary(
        expression, "maximum",
        expression_binary(expression, "-", count, expression_real(expression, rule->ddof)), zero);
    /* The fold left NaNs out, which only the nan forms may do. */
    Value valid = rule->skips_nan || rule->is_weighted
                      ? expression_binary(expression, ">", freedom, zero)
                      : expression_binary(expression, "==", count, length_value(self));
    Value quotient = expression_binary(expression, "/", squares, freedom);
    Value variance =
        expression_where(expression, valid, quotient, expression_real(expression, (double)NAN));
    return rule->reducer == REDUCER_STD ? expression_unary(expression, "sqrt", variance) : variance;
}

static Value finish_extreme(const Finisher *self)
{
    static const Family FROM_KEY = {OP_from_key_i64, OP_from_key_wide, OP_from_key_f32,
                                    OP_from_key_f64};
    Expression *expression = self->expression;
    const ReductionState *state = self->state;
    int key = own_word(self, 0);
    if (reducer_seeks_position(state->rule.reducer)) {
        int found = state->rule.skips_nan ? key : all_ones_if(expression, KIND_u64, true);
        /* Whether a group may be empty is for the caller to say. */
        if (state->is_grouped && state->rule.skips_nan) {
            Value is_found = expression_binary(
                expression, "|",
                expression_truth(expression,
                                 count_value(apply(expression, OP_from_int64, key, 0, 0))),
                expression_binary(expression, "==", length_value(self),
                                  expression_integer(expression, 0)));
            found = expression_convert(expression, is_found, DTYPE_UINT64).node;
        }
        return count_value(apply(expression, OP_from_position_key, own_word(self, 1), found, 0));
    }
    int flip = all_ones_if(expression, state->kind == KIND_f32 ? KIND_u32 : KIND_u64,
                           seeks_least(state->rule.reducer));
    int node = apply(expression, family_member(FROM_KEY, state->kind), key,
                     state->kind == KIND_Wide ? own_word(self, 1) : flip, flip);
    Value value = {.dtype = state->dtype,
                   .node = node,
                   .bits = state->element.bits,
                   .is_difference = state->element.is_difference};
    /* Many results are cheaper to hand on in their own type, if they are sure to fit it. */
    if (!self->states && state->is_as_stored && !dtype_is_float(state->dtype) &&
        state->kind == KIND_i64)
        return expression_truncate(expression, value);
    return state->dtype == DTYPE_BOOL ? expression_truth(expression, value) : value;
}

Value reduction_finish(Expression *expression, const ReductionState *state, const Program *folding,
                       const void *states, int64_t length)
{
    if (state->rule.is_weighted && state->rule.reducer == REDUCER_MEAN)
        return weighted_mean_finish(expression, state, folding, states, length);
    if (state->imaginary_output != NO_OUTPUT)
        return complex_finish(expression, state, folding, states, length);
    Finisher self = {expression, state, folding, states, length};
    Reducer reducer = state->rule.reducer;
    ExactSum sum;
    if (states && reduction_exact_sum(state, folding, states, &sum))
        return finish_exact_sum(&self, &sum);
    if (state->is_as_narrow)
        return flip_stored(expression, state, own_word(&self, 0));
    if (reducer <= REDUCER_MEAN)
        return finish_sum(&self);
    if (reducer <= REDUCER_STD)
        return finish_moments(&self);
    if (reducer <= REDUCER_ARGMAX)
        return finish_extreme(&self);
    Value count = count_value(own_word(&self, 0));
    if (reducer == REDUCER_ALL)
        return expression_binary(expression, "==", count, length_value(&self));
    return reducer == REDUCER_ANY ? expression_truth(expression, count) : count;
}

Value reduction_round(Expression *expression, const ReductionState *state, Value value)
{
    if (dtype_is_complex(state->dtype))
        return expression_convert(expression, value, state->dtype);
    return dtype_is_float(state->dtype) ? expression_as_float(expression, value, state->dtype)
                                        : value;
}

void finishing_launch(ProgramLaunch *launch, const Program *finishing, const Program *folding,
                      const View *states, int64_t results, int copies)
{
    launch->copies = 1;
    launch->size = (Shape){1, {results}};
    launch->output.stride[0] = 1;
    for (int i = 0; i < finishing->inputs; i++) {
        int tag = finishing->input[i].tag;
        int64_t offset = program_output_offset(folding, tag / MOST_FOLD_WORDS, results * copies) +
                         tag % MOST_FOLD_WORDS * results * kind_size(finishing->input[i].kind);
        launch->input[i] = (View){states->buffer, states->offset + offset, {1}};
    }
    launch_simplify(launch, finishing->inputs);
}
