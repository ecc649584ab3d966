/* An array that the job is given. */
#include "pipeline/ops/ops.h"

static Source *source_of(const Node *node)
{
    return *(Source *const *)node->parameters;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Source *source = source_of(node);
    axes_of_source(axes, source);
    node->label = source->label;
    node->meaning =
        (Meaning){source->metadata ? KEEPS_QUANTITY : KEEPS_NOTHING, .variable = source->metadata};
    if (source->dtype == DTYPE_BOOL)
        node->truth = TRUTH_BOOL;
    else if (source->metadata && source->metadata->is_logical && dtype_size(source->dtype) == 1)
        node->truth = TRUTH_LOGICAL;
    return true;
}

static Source *open_source(Planner *planner, Node *node)
{
    (void)planner;
    return source_of(node);
}

static const Op OP = {"operand", infer, .open_source = open_source};

const Source *node_operand(const Node *node)
{
    return node->op == &OP ? source_of(node) : NULL;
}

Node *graph_operand(Graph *graph, Source *source)
{
    return graph_add(graph, &OP, NULL, 0, (const void *)&source, sizeof(Source *));
}
