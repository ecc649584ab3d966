#include "kernels/reduction.h"

#include "kernels/complex_reduction.h"
#include "kernels/operators.h"
#include "kernels/weighted_reduction.h"

#include <float.h>

/* No array has more than 2^59 elements. */
enum { LONGEST_BITS = 59 };

/* With no more elements than this to each, 64-bit states would take longer than the elements. */
enum { FEW_ELEMENTS = 32 };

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
    const ProgramNode *nodes = expression->program->node;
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

bool reduction_rules_equal(const ReductionRule *a, const ReductionRule *b)
{
    return a->reducer == b->reducer && a->skips_nan == b->skips_nan && a->ddof == b->ddof &&
           a->bins == b->bins && a->is_weighted == b->is_weighted;
}

static void fold_to_sum(Expression *expression, ReductionState *self, Value a, int64_t length,
                        bool whole)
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

static int key_of(Expression *expression, const ReductionState *self)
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

static void fold_to_extreme(Expression *expression, ReductionState *self, int position_tag)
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

static bool suits_narrow_states(ReductionRule rule, Value a, int64_t length)
{
    if (!rule.is_local || length < 1 || length > FEW_ELEMENTS)
        return false;
    if (rule.reducer == REDUCER_MIN || rule.reducer == REDUCER_MAX)
        return a.stored && !dtype_is_float(a.dtype);
    return rule.reducer == REDUCER_ANY || rule.reducer == REDUCER_ALL;
}

/* Turns stored bits of the result's type into a key that is as narrow, and back. */
static Value flip_stored(Expression *expression, const ReductionState *self, int node)
{
    static const Opcode LOAD[] = {
        [1] = OP_from_uint8, [2] = OP_from_uint16, [4] = OP_from_uint32, [8] = OP_from_int64};
    int size = dtype_size(self->dtype);
    u64 all = self->dtype == DTYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size);
    u64 flip = dtype_kind(self->dtype) == 'i' ? all / 2 + 1 : 0;
    flip ^= seeks_least(self->rule.reducer) || self->rule.reducer == REDUCER_ALL ? all : 0;
    node = apply(expression, LOAD[size], node, 0, 0);
    if (flip)
        node = apply(expression, OP_xor_i64, node,
                     program_constant(expression->program, KIND_i64, &flip), 0);
    return expression_truncate(expression, (Value){.dtype = self->dtype, .node = node});
}

/* `any` is the maximum of truth values, and `all` their minimum. */
static void fold_to_narrow_extreme(Expression *expression, ReductionState *self, Value a)
{
    static const Fold MAXIMUM[] = {
        [1] = FOLD_max_u8, [2] = FOLD_max_u16, [4] = FOLD_max_u32, [8] = FOLD_max_u64};
    a = self->dtype == DTYPE_BOOL ? expression_truth(expression, a) : a;
    self->is_as_narrow = true;
    self->output = fold(expression, MAXIMUM[dtype_size(self->dtype)],
                        flip_stored(expression, self, a.node).node, NO_NODE);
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

ReductionState reduction_fold(Expression *expression, ReductionRule rule, const Value *argument,
                              int64_t length, bool whole, int position_tag)
{
    if (rule.is_weighted)
        return weighted_fold(expression, rule, argument, length, whole);
    Value a = argument[0];
    Value b = rule.reducer == REDUCER_DOT ? argument[1] : a;
    if (dtype_is_complex(a.dtype) || dtype_is_complex(b.dtype))
        return complex_fold(expression, rule, argument, length, whole, position_tag);
    rule.skips_nan &= dtype_is_float(a.dtype);
    ReductionState self = {rule,
                           expression_exact(expression, a),
                           .count_output = NO_OUTPUT,
                           .dtype = result_dtype(expression, rule.reducer, a, b),
                           .factor_dtype = b.dtype,
                           .is_as_stored = a.stored,
                           .imaginary_output = NO_OUTPUT,
                           .added_output = NO_OUTPUT,
                           .imaginary_added_output = NO_OUTPUT};
    self.kind = expression_kind(expression, self.element);
    if (suits_narrow_states(rule, a, length)) {
        fold_to_narrow_extreme(expression, &self, a);
    } else if (rule.reducer <= REDUCER_MEAN) {
        fold_to_sum(expression, &self, a, length, whole);
    } else if (rule.reducer <= REDUCER_STD) {
        self.output =
            fold(expression, FOLD_moments, expression_as_float(expression, a, DTYPE_FLOAT64).node,
                 expression_rounding_loss(expression, a).node);
    } else if (rule.reducer <= REDUCER_ARGMAX) {
        fold_to_extreme(expression, &self, position_tag);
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
