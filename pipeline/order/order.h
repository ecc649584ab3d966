/* What a quantile's node asks for, and the two kinds of stage that can find it. */
#ifndef PIPELINE_ORDER_ORDER_H
#define PIPELINE_ORDER_ORDER_H

#include "kernels/order/quantiles.h"
#include "pipeline/ops/grouping.h"
#include "pipeline/pass/edge.h"

/* The node's parameters. Its result has, in order: the axis of the fractions if there is one; then
 * the input's, without the folded ones unless it keeps those with one element each. The axis of any
 * groups takes the place of the first that is folded. */
typedef struct {
    uint32_t folded;
    bool keepdims, skips_nan, is_median, has_fractions_axis;
    int64_t groups;
    const int32_t *label; /* for each element along the folded axes; NULL if there are no groups */
    const Grouping *grouping; /* likewise NULL */
    int64_t fractions;
    double fraction[]; /* and then the same, sorted */
} QuantileQuery;

/* How values of that type are searched. */
typedef struct {
    Quantiles quantiles;
    DType input, output;
} QuantileTypes;

/* `wanted` is --dtype. Fails with ERROR_DATA for complex values. */
bool quantile_types(const Node *node, const SideType *type, DType wanted, QuantileTypes *types,
                    Error *error);

/* Whether blocks can hold whole lines of this input. */
bool quantile_fits_blocks(const Graph *graph, const Node *input, const QuantileQuery *query);

/* Op.open_stage for such a node, and for any other. The second `stores_own_type`. */
Stage *quantile_block_stage(Planner *planner, Node *node, const Storing *storing);
Stage *quantile_passes_stage(Planner *planner, Node *node, const Storing *storing);

#endif
