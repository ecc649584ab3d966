#include "kernels/checked_indexes.h"

Value checked_label(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    Value label = in[0];
    if (dtype_is_float(label.dtype))
        expression_fail(expression, "labels are integers, not %s; cast them with int64()",
                        dtype_name(label.dtype));
    bool is_long = label.bits > SHORT_BITS && !(label.stored && label.dtype == DTYPE_INT32);
    Value loaded = expression_load(expression, label);
    if (is_long && expression_kind(expression, loaded) == KIND_i64) {
        int node = program_apply(expression->program, OP_check_long_label, loaded.node,
                                 expression_load(expression, in[1]).node, 0);
        return (Value){.dtype = DTYPE_INT32, .node = node, .stored = true, .bits = 31};
    }
    Value is_too_large = expression_binary(expression, ">=", label, in[1]);
    if (is_long) {
        label = expression_binary(expression, "minimum", label, in[1]);
        label = expression_binary(expression, "maximum", label, expression_integer(expression, -1));
    }
    label = expression_convert(expression, label, DTYPE_INT32);
    label.node =
        program_apply(expression->program, OP_check_label, label.node, is_too_large.node, 0);
    return label;
}

Value checked_index(Expression *expression, const Operator *self, const Value *in)
{
    (void)self;
    if (dtype_is_float(in[0].dtype) || in[0].dtype == DTYPE_BOOL)
        expression_fail(expression, "indexes are integers, not %s; cast them with int64()",
                        dtype_name(in[0].dtype));
    Value zero = expression_integer(expression, 0);
    Value index = expression_where(expression, expression_binary(expression, "<", in[0], zero),
                                   expression_binary(expression, "+", in[0], in[1]), in[0]);
    Value is_outside =
        expression_binary(expression, "|", expression_binary(expression, "<", index, zero),
                          expression_binary(expression, ">=", index, in[1]));
    index = expression_convert(expression, expression_where(expression, is_outside, zero, index),
                               DTYPE_INT32);
    index.node = program_apply(expression->program, OP_check_index, index.node, is_outside.node, 0);
    return index;
}
