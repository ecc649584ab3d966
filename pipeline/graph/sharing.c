#include "pipeline/graph/sharing.h"

#include "core/sizes.h"
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/graph/fusion.h"

typedef struct {
    int count;
    Node *root[MAX_ROOTS];
    FusionSize size;
} Roots;

/* Leaves `size` fitting only if the node's own stage would be a formula. */
static bool measure_alone(Graph *graph, Node *node, FusionSize *size)
{
    const Node *producer = find_producer(graph, node);
    if (!producer || !fusion_measure(graph, &node, 1, size))
        return false;
    size->fits &= !producer->op->open_stage;
    return true;
}

/* Whether the node shares a pass of reductions with the roots, or the pass that stores one. */
static bool gains(const Roots *roots, const Node *node, FusionSize alone, FusionSize joint)
{
    FusionSize size = roots->size;
    bool is_alike = false;
    for (int i = 0; i < roots->count; i++)
        is_alike |= node->shape.rank > 0 && shape_equal(&node->shape, &roots->root[i]->shape);
    /* Transforms that each fit a tile alone might not together. */
    bool stores = is_alike && joint.spannings == max64(size.spannings, alone.spannings);
    bool reduces = size.reductions > 0 && alone.reductions > 0 && joint.spannings == 0;
    return joint.operands < size.operands + alone.operands && (stores || reduces);
}

/* Adds the node if that is a gain. */
static bool offer(Graph *graph, Roots *roots, Node *node)
{
    roots->root[roots->count] = node;
    FusionSize alone;
    FusionSize joint;
    if (!measure_alone(graph, node, &alone) ||
        !fusion_measure(graph, roots->root, roots->count + 1, &joint))
        return false;
    /* A program has one rule for overflow, and any other is only for a reduction that is stored. */
    if (alone.fits && joint.fits && gains(roots, node, alone, joint) &&
        (graph->rules.overflow == OVERFLOW_ERROR || joint.reductions == 0)) {
        roots->count++;
        roots->size = joint;
    }
    return true;
}

static bool is_among(PlannedOutput *const *group, int count, const PlannedOutput *output)
{
    while (count > 0 && group[count - 1] != output)
        count--;
    return count > 0;
}

int sharing_group(Graph *graph, PlannedOutput *output, int outputs, PlannedOutput **group)
{
    group[0] = output;
    Roots roots = {1, {output->node}, .size.fits = false};
    if (outputs > 1 && !measure_alone(graph, output->node, &roots.size))
        return 0;
    /* One that has joined may make an earlier one a gain. */
    for (int before = 0; roots.size.fits && before < roots.count;) {
        before = roots.count;
        for (int i = 1; i < outputs && roots.count < MAX_ROOTS; i++) {
            if (output[i].result || is_among(group, roots.count, &output[i]))
                continue;
            group[roots.count] = &output[i];
            if (!offer(graph, &roots, output[i].node))
                return 0;
        }
    }
    return roots.count;
}
