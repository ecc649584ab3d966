/* The arguments that sort an array's elements into groups, for every reduction that takes them. */
#ifndef PIPELINE_OPS_GROUPING_H
#define PIPELINE_OPS_GROUPING_H

#include "pipeline/ops/ops.h"

/* For a Function's parameters, and their places among those. */
#define GROUPING_PARAMETERS "by= size= every="
enum { GROUPING_BY, GROUPING_SIZE, GROUPING_EVERY, GROUPING_ARGUMENTS };

/* Labels are int32. */
#define MOST_GROUPS ((int64_t)INT32_MAX)

typedef struct {
    Node *array;
    uint32_t reduced; /* a bit for each of its axes that the labels lie along; at least one */
    /* In the shape of those axes, in the array's order. Each is an int32 below the count of groups,
     * and a negative one is left out. See also node_known_labels. */
    Node *labels;
    Axis axis; /* takes the place of the first reduced axis. Its extent is the count of groups */
    const char *gap; /* of every=: the start of the first period without a step, or NULL */
} Grouping;

/* grouping.c. `argument` points at the first of a call's GROUPING_PARAMETERS. */

bool grouping_is_given(const Object *argument);

/* `axis` is the call's axis=. It may compute the labels, to count the groups. */
bool grouping_read(Call *call, Node *array, const Object *axis, const Object *argument,
                   Grouping *grouping);

/* The number of the groups' axis in the result. */
int grouping_place(const Grouping *grouping);

/* The axes of the result: for Op.infer. */
void grouping_axes(const Grouping *grouping, Axes *axes);

/* For the Op.equal of parameters that hold one. */
bool groupings_equal(const Grouping *a, const Grouping *b);

/* date_groups.c */

/* The part of grouping_read for by="time.month" and every=. The array is set. */
bool grouping_read_dates(Call *call, const Object *axis, const Object *argument,
                         Grouping *grouping);

/* labels.c */

/* Borrows `label`, in C order. */
Node *graph_known_labels(Graph *graph, const int32_t *label, const Shape *shape);

/* The labels of a node that graph_known_labels made, or NULL. */
const int32_t *node_known_labels(const Node *node);

/* Makes labels known, on the host, unless they are. */
Node *graph_compute_labels(Graph *graph, Node *labels);

/* Makes an array of integers into a Grouping's labels. A `count` that is LENGTH_UNKNOWN is set to
 * the greatest label + 1. `uses` is how many elements share each label. */
Node *graph_labels(Graph *graph, Node *integers, int64_t uses, int64_t *count);

/* grouped.c */

/* `weights` count only if the rule is weighted. */
Node *graph_reduce_groups(Graph *graph, ReductionRule rule, const Grouping *grouping, Node *weights,
                          bool keepdims);

/* spread.c */

/* For keepdims=True: gives each element of the array the result of its group. One that is left out
 * gets NaN, or is an error as it is read if the results are no floats. `results` has the axes of
 * grouping_axes, after any that it adds in front. */
Node *graph_spread(Graph *graph, const Grouping *grouping, Node *results);

#endif
