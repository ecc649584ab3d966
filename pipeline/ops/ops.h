/* The operations: each file's table of functions, and the nodes that others build on. */
#ifndef PIPELINE_OPS_OPS_H
#define PIPELINE_OPS_OPS_H

#include "core/index_map.h"
#include "pipeline/graph/planner.h"
#include "pipeline/ops/function.h"

/* Each ends with a NULL name, and is listed in functions.c. */
extern const Function ELEMENTWISE_FUNCTIONS[], REDUCTION_FUNCTIONS[], VIEW_FUNCTIONS[],
    INDEXING_FUNCTIONS[], RESHAPE_FUNCTIONS[], CONCATENATE_FUNCTIONS[], TAKE_FUNCTIONS[],
    SEQUENCE_FUNCTIONS[], MATMUL_FUNCTIONS[], FOURIER_FUNCTIONS[], FILTER_FUNCTIONS[],
    LAPACK_FUNCTIONS[], COORDINATE_FUNCTIONS[], TOP_K_FUNCTIONS[], QUANTILE_FUNCTIONS[],
    SORT_FUNCTIONS[], TAKE_ALONG_FUNCTIONS[], CUMSUM_FUNCTIONS[];

/* operand.c */

/* Borrows the source. */
Node *graph_operand(Graph *graph, Source *source);

/* Its source, or NULL if it is no operand. */
const Source *node_operand(const Node *node);

/* packed_sum.c */

/* The Op.rewrite of a reduction. */
Node *rewrite_packed_sum(Graph *graph, Node *node);

/* elementwise_functions.c */

/* The function for one of the kernels' operators, or for a cast to the type of that name. */
bool operator_find(const char *name, Function *function);

/* elementwise.c */

Node *graph_number(Graph *graph, Literal literal);
Node *graph_integer(Graph *graph, int64_t value);
Node *graph_real(Graph *graph, double value);
Node *graph_bool(Graph *graph, bool value);

/* An operator of kernels/operators.c. One between written numbers is worked out at once. */
Node *graph_unary(Graph *graph, const char *name, Node *a);
Node *graph_binary(Graph *graph, const char *name, Node *a, Node *b);
Node *graph_where(Graph *graph, Node *condition, Node *a, Node *b);

/* The same for any number of inputs, but `~` on logical integers needs graph_unary. */
Node *graph_apply(Graph *graph, const char *name, Node *const *input, int count);
Node *graph_cast(Graph *graph, Node *node, DType dtype);

/* What fused operations share: Op.equal, NumPy's broadcast of the inputs, and Op.check_pairing. */
bool fused_equal(const void *a, const void *b);
bool broadcast_inputs(Graph *graph, const Node *node, Axes *axes);
bool check_broadcast_pairing(const Graph *graph, const Node *node);

/* reduction.c */

/* For what is summed or averaged: under Rules.widens_reductions, float32 becomes float64, since a
 * result that was rounded to float32 would pass for an exact integer. Accepts NULL. */
Node *graph_widen_reduced(Graph *graph, Node *node);

/* Those of the result. */
Truth reduced_truth(Reducer reducer, const Node *array);
Meaning reduced_meaning(Reducer reducer, const Node *array, uint32_t axes);

/* Of the whole array, to a plain number. */
Node *graph_reduce_all(Graph *graph, Node *node, Reducer reducer);

/* view.c */

/* `map` must stay within the node, and repeat nothing. */
Node *graph_view(Graph *graph, Node *node, const IndexMap *map, const Shape *shape);

/* Puts the node's axis order->axis[i] in place i. */
Node *graph_transpose(Graph *graph, Node *node, const AxisList *order);

Node *graph_swap_axes(Graph *graph, Node *node, int a, int b);
/* Keeps a stretch of one axis. */
Node *graph_slice(Graph *graph, Node *node, int axis, Stretch taken);

/* Adds axes of one element at the places whose bits are set. */
Node *graph_expand(Graph *graph, Node *node, uint32_t places);

/* If it is a view that exchanges the last two axes, the same without that; else the node itself. */
Node *node_untransposed(Graph *graph, Node *node);

/* reshape.c */

/* In C order, to a shape of as many elements. */
Node *graph_reshape(Graph *graph, Node *node, const Shape *shape);
Node *graph_ravel(Graph *graph, Node *node);

/* concatenate.c */

Node *graph_concatenate(Graph *graph, Node *const *node, int count, int axis);
Node *graph_stack(Graph *graph, Node *const *node, int count, int axis);
Node *graph_roll(Graph *graph, Node *node, int axis, int64_t shift);

/* take.c */

/* Takes the elements along an axis that `index` lists, or those where it is true if it holds bools
 * and `may_be_mask`. The index's axes take the place of that one. */
Node *graph_take(Graph *graph, Node *node, Node *index, int axis, bool may_be_mask);

/* sort.c */

/* Stable and rising, with NaNs last. The positions are int64. */
Node *graph_sort(Graph *graph, Node *node, int axis);
Node *graph_argsort(Graph *graph, Node *node, int axis);

/* sorted_runs.c */

/* Each line along the node's last axis consists of runs of `run` sorted values, or of SORT_PAIRS.
 * Any stretch of the result holds what a stable merge of every `runs` of them would put there, but
 * run by run, so that it has yet to be sorted. No stretch may cross from one merge into the next.
 */
Node *graph_merge_runs(Graph *graph, Node *node, int64_t run, int64_t runs);

enum { MOST_MERGED_RUNS = 128 };

/* sequence.c */

/* The array that a list, or a list of lists, stands for. Unless `dtype` is DTYPE_NONE, each item
 * is cast to it first, since the items' common type could round them. */
Node *graph_list(Call *call, const Object *list, DType dtype);

/* rearranged.c, for sources that rearrange others */

/* Starts `source` as one in C order, of that shape, that reads its parts in any order: like the
 * first, with the memory of all. The caller sets `ops`, and mends the chunks and pitches if the
 * rank differs. False, with the graph stale, if one was a stream. */
bool rearranged_source_init(Graph *graph, Source *source, const Shape *shape, Source *const *part,
                            int parts);

/* The `finish` of such a source. */
bool rearranged_finish(Source *source, Error *error);

/* held_source.c */

/* Borrows the label and the values, which are in C order. It lives in the graph's memory. */
Source *held_source_open(Graph *graph, const char *label, DType dtype, const Shape *shape,
                         const void *values);

/* quantile.c */

/* Swaps the axis of a list of quantiles with a time axis behind it, since CDO reads time only as
 * the first. Any other node stays as it is. */
Node *graph_put_steps_first(Graph *graph, Node *node);

#endif
