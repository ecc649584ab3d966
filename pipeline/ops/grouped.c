/* Reductions by groups. pipeline/groups/ has their pass. */
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/groups/stage.h"
#include "pipeline/ops/grouping.h"

typedef struct {
    Grouping grouping;
    ReductionRule rule;
    bool allows_empty;
} Grouped;

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Grouped *self = node->parameters;
    node->truth = reduced_truth(self->rule.reducer, node->input[GROUPED_VALUES]);
    node->meaning =
        reduced_meaning(self->rule.reducer, node->input[GROUPED_VALUES], self->grouping.reduced);
    grouping_axes(&self->grouping, axes);
    return true;
}

static bool equal(const void *first, const void *second)
{
    const Grouped *a = first;
    const Grouped *b = second;
    return groupings_equal(&a->grouping, &b->grouping) &&
           reduction_rules_equal(&a->rule, &b->rule) && a->allows_empty == b->allows_empty;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    const Node *producer = find_producer(planner->graph, node);
    if (!producer)
        return NULL;
    const Grouped *self = producer->parameters;
    const Grouping *grouping = &self->grouping;
    GroupJob job = {self->rule,
                    self->allows_empty,
                    grouping->reduced,
                    grouping->axis.extent,
                    grouping->array->shape,
                    .known = node_known_labels(grouping->labels)};
    return group_stage_open(planner, node, producer, storing, &job);
}

Node *graph_reduce_groups(Graph *graph, ReductionRule rule, const Grouping *grouping, Node *weights,
                          bool keepdims)
{
    /* A whole job keeps the results for all that use them. Shards have one output, and can store
     * states only in the stage that writes that. */
    static const Op OP = {"groups", infer, .equal = equal, .open_stage = open_stage,
                          .stores_own_type = true};
    static const Op CUT = {"groups", infer, .equal = equal, .open_stage = open_stage,
                           .fuses_store = true};
    bool needs_element = rule.reducer >= REDUCER_MIN && rule.reducer <= REDUCER_ARGMAX;
    Node *input[] = {grouping->array, grouping->labels, weights};
    Node *results = graph_add(
        graph, graph->rules.is_cut ? &CUT : &OP, input, GROUPED_WEIGHTS + rule.is_weighted,
        &(Grouped){*grouping, rule, keepdims && needs_element}, sizeof(Grouped));
    return keepdims ? graph_spread(graph, grouping, results) : results;
}
