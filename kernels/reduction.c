#include "kernels/reduction.h"

#include "kernels/complex_reduction.h"
#include "kernels/operators.h"

#include <float.h>

/* No array has more than 2^59 elements. */
enum { LONGEST_BITS = 59 };

static int apply(Expression *expression, Opcode op, int a, int b, int c)
{
    return program_apply(expression->program, op, a, b, c);
}

static int fold(Expression *expression, Fold kind, int node, int second)
{
    return program_output(expression->program,
                          (Output){.fold = kind, .node = node, .second = second});
}

static int fold_exactly(Expression *expression, int node, int second)
{
    const Node *nodes = expression->program->node;
    ExactSum zero =
        exact_sum_for_products(nodes[node].kind, second == NO_NODE ? KIND_i64 : nodes[second].kind);
    return program_output(expression->program, (Output){FOLD_EXACT, node, second, KIND_i64,
                                                        zero.words, zero.unit_exponent});
}

static int sum_bits(Value element, int64_t length)
{
    if (length == LENGTH_UNKNOWN)
        return element.bits + LONGEST_BITS;
    return element.bits + (length > 1 ? 64 - __builtin_clzll((uint64_t)length - 1) : 0);
}

static int all_ones_if(Expression *expression, Kind kind, bool condition)
{
    return program_constant(expression->program, kind, &(uint64_t){condition ? UINT64_MAX : 0});
}

static bool seeks_least(Reducer reducer)
{
    return reducer == REDUCER_MIN || reducer == REDUCER_ARGMIN;
}

bool reducer_seeks_position(Reducer reducer)
{
    return reducer == REDUCER_ARGMIN || reducer == REDUCER_ARGMAX;
}

static void gather_sum(Expression *expression, Gathered *self, Value a, int64_t length, bool whole)
{
    static const Fold FLOAT_FOLD[KIND_COUNT] = {
        [KIND_f32] = FOLD_sum_f32, [KIND_f64] = FOLD_sum_f64};
    if (a.dtype == DTYPE_BOOL) {
        self->output = fold(expression, FOLD_count, expression_truth(expression, a).node, NO_NODE);
        return;
    }
    Value x = self->element;
    if (self->rule.skips_nan) {
        Value valid = expression_unary(expression, "~", expression_unary(expression, "isnan", x));
        Value zero = expression_as_float(expression, expression_integer(expression, 0), x.dtype);
        x.node = apply(expression, self->kind == KIND_f32 ? OP_select_f32 : OP_select_f64,
                       valid.node, x.node, zero.node);
        if (self->rule.reducer == REDUCER_MEAN)
            self->count_output = fold(expression, FOLD_count, valid.node, NO_NODE);
    }
    if (whole)
        self->output = fold_exactly(expression, x.node, NO_NODE);
    else if (self->kind == KIND_f32 && expression->wanted == DTYPE_FLOAT64)
        self->output = fold(expression, FOLD_sum_f64,
                            expression_as_float(expression, x, DTYPE_FLOAT64).node, NO_NODE);
    else if (dtype_is_float(x.dtype))
        self->output = fold(expression, FLOAT_FOLD[self->kind], x.node, NO_NODE);
    else if (self->kind == KIND_i64 && sum_bits(x, length) <= I64_BITS)
        self->output = fold(expression, FOLD_sum_i64, x.node, NO_NODE);
    else
        self->output =
            fold(expression, FOLD_sum_wide, expression_as_wide(expression, x).node, NO_NODE);
}

static int key_of(Expression *expression, const Gathered *self)
{
    static const Family KEY = {OP_key_i64, OP_key_wide, OP_key_f32, OP_key_f64};
    Kind bits = self->kind == KIND_f32 ? KIND_u32 : KIND_u64;
    int node = self->element.node;
    /* Adding 0 turns -0 into 0, so that the first zero of either sign is found. */
    if (reducer_seeks_position(self->rule.reducer) && dtype_is_float(self->element.dtype))
        node = apply(expression, self->kind == KIND_f32 ? OP_add_f32 : OP_add_f64, node,
                     all_ones_if(expression, self->kind, false), 0);
    int flip = all_ones_if(expression, bits, seeks_least(self->rule.reducer));
    return apply(expression, family_member(KEY, self->kind), node, flip,
                 all_ones_if(expression, bits, !self->rule.skips_nan));
}

static void gather_extreme(Expression *expression, Gathered *self, int position_tag)
{
    int key = key_of(expression, self);
    bool positioned = reducer_seeks_position(self->rule.reducer);
    if (!positioned && self->kind != KIND_Wide) {
        self->output =
            fold(expression, self->kind == KIND_f32 ? FOLD_max_u32 : FOLD_max_u64, key, NO_NODE);
        return;
    }
    int second = positioned ? apply(expression, OP_position_key,
                                    program_position(expression->program, position_tag), 0, 0)
                            : all_ones_if(expression, KIND_u64, false);
    if (self->kind == KIND_Wide)
        second = apply(expression, OP_second_key_wide, self->element.node,
                       all_ones_if(expression, KIND_u64, seeks_least(self->rule.reducer)), second);
    if (self->kind == KIND_f32)
        key = apply(expression, OP_widen_key, key, 0, 0);
    self->output = fold(expression, FOLD_max_pair, key, second);
}

static DType result_dtype(const Expression *expression, Reducer reducer, Value a, Value b)
{
    DType dtype = computed_dtype(a.dtype);
    switch (reducer) {
    case REDUCER_SUM:
        return dtype_is_float(dtype) ? expression_float_dtype(expression, dtype)
                                     : product_sum_dtype(dtype, dtype);
    case REDUCER_MEAN:
    case REDUCER_VAR:
    case REDUCER_STD:
        return expression_float_dtype(expression, dtype);
    case REDUCER_MIN:
    case REDUCER_MAX:
        return dtype;
    case REDUCER_ANY:
    case REDUCER_ALL:
        return DTYPE_BOOL;
    case REDUCER_DOT:
        return product_sum_dtype(dtype, b.dtype);
    default:
        return DTYPE_INT64;
    }
}

Gathered reduction_gather(Expression *expression, ReductionRule rule, const Value *argument,
                          int64_t length, bool whole, int position_tag)
{
    Value a = argument[0];
    Value b = rule.reducer == REDUCER_DOT ? argument[1] : a;
    if (dtype_is_complex(a.dtype) || dtype_is_complex(b.dtype))
        return complex_gather(expression, rule, argument, length, whole, position_tag);
    rule.skips_nan &= dtype_is_float(a.dtype);
    Gathered self = {rule,
                     expression_exact(expression, a),
                     .count_output = NO_OUTPUT,
                     .dtype = result_dtype(expression, rule.reducer, a, b),
                     .factor_dtype = b.dtype,
                     .imaginary_output = NO_OUTPUT,
                     .added_output = NO_OUTPUT,
                     .imaginary_added_output = NO_OUTPUT};
    self.kind = expression_kind(expression, self.element);
    if (rule.reducer <= REDUCER_MEAN) {
        gather_sum(expression, &self, a, length, whole);
    } else if (rule.reducer <= REDUCER_STD) {
        self.output =
            fold(expression, FOLD_moments, expression_as_float(expression, a, DTYPE_FLOAT64).node,
                 expression_rounding_loss(expression, a).node);
    } else if (rule.reducer <= REDUCER_ARGMAX) {
        gather_extreme(expression, &self, position_tag);
    } else if (rule.reducer <= REDUCER_COUNT_NONZERO) {
        self.output = fold(expression, FOLD_count, expression_truth(expression, a).node, NO_NODE);
    } else if (rule.reducer == REDUCER_DOT) {
        self.output =
            fold_exactly(expression, self.element.node, expression_exact(expression, b).node);
    } else {
        self.output =
            program_output(expression->program, (Output){FOLD_TALLY, self.element.node, NO_NODE,
                                                         KIND_i64, rule.bins, 0});
    }
    return self;
}

typedef struct {
    Expression *expression;
    const Gathered *gathered;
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
    return state_word(self, self->gathered->output, word);
}

static Value real_value(int node)
{
    return (Value){.dtype = DTYPE_FLOAT64, .node = node};
}

static Value count_value(int node)
{
    return (Value){.dtype = DTYPE_INT64, .node = node, .bits = LONGEST_BITS};
}

static ExactSum exact_sum_of(const Program *folding, int number, const char *states)
{
    const Output *output = &folding->output[number];
    ExactSum sum = {.unit_exponent = output->unit_exponent, .words = output->words};
    memcpy(sum.word, states + program_output_offset(folding, number, 1),
           (size_t)output->words * sizeof sum.word[0]);
    return sum;
}

bool reduction_exact_sum(const Gathered *gathered, const Program *folding, const void *states,
                         ExactSum *sum)
{
    if (folding->output[gathered->output].fold != FOLD_EXACT)
        return false;
    *sum = exact_sum_of(folding, gathered->output, states);
    if (gathered->added_output != NO_OUTPUT)
        exact_sum_add(sum, exact_sum_of(folding, gathered->added_output, states));
    return true;
}

static Value finish_exact_sum(const Finisher *self, const ExactSum *sum)
{
    Expression *expression = self->expression;
    Program *program = expression->program;
    const Gathered *gathered = self->gathered;
    uint64_t divisor = gathered->rule.reducer == REDUCER_MEAN ? (uint64_t)self->length : 1;
    if (gathered->count_output != NO_OUTPUT)
        divisor = program->node[state_word(self, gathered->count_output, 0)].constant[0];
    bool overflows;
    double rounded = exact_sum_round(sum, divisor, &overflows);
    if (!dtype_is_float(gathered->dtype)) {
        Wide wide = exact_sum_wide(sum);
        return (Value){.dtype = gathered->dtype,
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
    const Gathered *gathered = self->gathered;
    Fold used = self->folding->output[gathered->output].fold;
    int first = own_word(self, 0);
    int bits = sum_bits(gathered->element, self->length);
    bool is_mean = gathered->rule.reducer == REDUCER_MEAN;
    Value sum = {.dtype = is_mean ? DTYPE_INT64 : gathered->dtype, .node = first, .bits = bits};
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
    Value count = gathered->count_output == NO_OUTPUT
                      ? expression_integer(expression, self->length)
                      : count_value(state_word(self, gathered->count_output, 0));
    return expression_binary(expression, "/", sum, count);
}

static Value finish_moments(const Finisher *self)
{
    Expression *expression = self->expression;
    const ReductionRule *rule = &self->gathered->rule;
    Value count = real_value(own_word(self, MOMENT_COUNT));
    int rounded = own_word(self, MOMENT_SQUARES);
    Value squares =
        real_value(apply(expression, OP_join_f64, rounded, own_word(self, MOMENT_SQUARES + 1), 0));
    Value zero = expression_real(expression, 0);
    Value freedom = expression_binary(
        expression, "maximum",
        expression_binary(expression, "-", count, expression_real(expression, rule->ddof)), zero);
    /* The fold left NaNs out, which only the nan forms may do. */
    Value valid = rule->skips_nan ? expression_binary(expression, ">", freedom, zero)
                                  : expression_binary(expression, "==", count,
                                                      expression_integer(expression, self->length));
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
    const Gathered *gathered = self->gathered;
    int key = own_word(self, 0);
    if (reducer_seeks_position(gathered->rule.reducer)) {
        int found = gathered->rule.skips_nan ? key : all_ones_if(expression, KIND_u64, true);
        return count_value(apply(expression, OP_from_position_key, own_word(self, 1), found, 0));
    }
    int flip = all_ones_if(expression, gathered->kind == KIND_f32 ? KIND_u32 : KIND_u64,
                           seeks_least(gathered->rule.reducer));
    int node = apply(expression, family_member(FROM_KEY, gathered->kind), key,
                     gathered->kind == KIND_Wide ? own_word(self, 1) : flip, flip);
    Value value = {.dtype = gathered->dtype, .node = node, .bits = gathered->element.bits};
    return gathered->dtype == DTYPE_BOOL ? expression_truth(expression, value) : value;
}

Value reduction_finish(Expression *expression, const Gathered *gathered, const Program *folding,
                       const void *states, int64_t length)
{
    if (gathered->imaginary_output != NO_OUTPUT)
        return complex_finish(expression, gathered, folding, states, length);
    Finisher self = {expression, gathered, folding, states, length};
    Reducer reducer = gathered->rule.reducer;
    ExactSum sum;
    if (states && reduction_exact_sum(gathered, folding, states, &sum))
        return finish_exact_sum(&self, &sum);
    if (reducer <= REDUCER_MEAN)
        return finish_sum(&self);
    if (reducer <= REDUCER_STD)
        return finish_moments(&self);
    if (reducer <= REDUCER_ARGMAX)
        return finish_extreme(&self);
    Value count = count_value(own_word(&self, 0));
    if (reducer == REDUCER_ALL)
        return expression_binary(expression, "==", count, expression_integer(expression, length));
    return reducer == REDUCER_ANY ? expression_truth(expression, count) : count;
}

Value reduction_round(Expression *expression, const Gathered *gathered, Value value)
{
    if (dtype_is_complex(gathered->dtype))
        return expression_convert(expression, value, gathered->dtype);
    return dtype_is_float(gathered->dtype) ? expression_as_float(expression, value, gathered->dtype)
                                           : value;
}

void finishing_sweep(Sweep *sweep, const Program *finishing, const Program *folding,
                     const View *states, int64_t results, int copies)
{
    sweep->copies = 1;
    sweep->size = (Shape){1, {results}};
    sweep->output.stride[0] = 1;
    for (int i = 0; i < finishing->inputs; i++) {
        int tag = finishing->input[i].tag;
        int64_t offset = program_output_offset(folding, tag / MOST_FOLD_WORDS, results * copies) +
                         tag % MOST_FOLD_WORDS * results * kind_size(finishing->input[i].kind);
        sweep->input[i] = (View){states->buffer, states->offset + offset, {1}};
    }
    sweep_simplify(sweep, finishing->inputs);
}
