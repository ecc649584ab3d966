#include "pipeline/order/order.h"

bool quantile_types(const Node *node, const SideType *type, DType wanted, QuantileTypes *types,
                    Error *error)
{
    const QuantileQuery *query = node->parameters;
    if (dtype_is_complex(type->dtype))
        return fail(error, ERROR_DATA, "%s: is complex, and so has no order; take abs or real",
                    node_label(node->input[0], "the array"));
    /* As in NumPy, a list of fractions is float64, and makes the result so. */
    bool is_single = computed_dtype(type->dtype) == DTYPE_FLOAT32 && !query->has_fractions_axis &&
                     dtype_part(wanted) != DTYPE_FLOAT64;
    DType input = type->held == DTYPE_BOOL ? DTYPE_UINT8 : computed_dtype(type->held);
    *types = (QuantileTypes){{key_rule(input), order_loops(dtype_size(input)), query->skips_nan,
                              query->is_median, is_single, query->fractions, query->fraction,
                              query->fraction + query->fractions},
                             input,
                             is_single ? DTYPE_FLOAT32 : DTYPE_FLOAT64};
    return true;
}
