#include "pipeline/graph/sharing.h"

#include "pipeline/graph/edge_fusion.h"
#include "pipeline/graph/fusion.h"

/* Leaves `size` plain only if the node's own stage would be a formula with reductions. */
static bool measure_alone(Graph *graph, Node *node, FusionSize *size)
{
    const Node *producer = find_producer(graph, node);
    if (!producer || !fusion_measure(graph, &node, 1, size))
        return false;
    size->is_plain &= !producer->op->open_stage && size->reductions > 0;
    return true;
}

int sharing_group(Graph *graph, PlannedOutput *output, int outputs, PlannedOutput **group)
{
    group[0] = output;
    /* A program has one rule for overflow, and any other is only for a reduction that is stored. */
    if (outputs == 1 || graph->rules.overflow != OVERFLOW_ERROR)
        return 1;
    Node *root[MAX_ROOTS] = {output->node};
    FusionSize size;
    if (!measure_alone(graph, output->node, &size))
        return 0;
    int count = 1;
    for (int i = 1; size.is_plain && i < outputs && count < MAX_ROOTS; i++) {
        if (output[i].result)
            continue;
        root[count] = output[i].node;
        FusionSize alone;
        FusionSize joint;
        if (!measure_alone(graph, root[count], &alone) ||
            !fusion_measure(graph, root, count + 1, &joint))
            return 0;
        if (alone.is_plain && joint.is_plain && joint.operands < size.operands + alone.operands) {
            group[count++] = &output[i];
            size = joint;
        }
    }
    return count;
}
