#include "kernels/reduction.h"

#include "kernels/complex_reduction.h"
#include "kernels/operators.h"
#include "kernels/reduction_encoding.h"
#include "kernels/weighted_reduction.h"

/* With no more elements than this to each, 64-bit states would take longer than the elements. */
enum { FEW_ELEMENTS = 32 };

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
