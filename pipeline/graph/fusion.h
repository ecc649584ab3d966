/* Gathers the nodes that one stage can compute together into a formula. Their other inputs become
 * its operands. */
#ifndef PIPELINE_GRAPH_FUSION_H
#define PIPELINE_GRAPH_FUSION_H

#include "pipeline/graph/op.h"

typedef struct {
    int operands;
    Source *operand[MAX_OPERANDS]; /* distinct, in the order of their nodes */
    Node *node[MAX_OPERANDS];      /* those nodes; only edge_fusion.h gives them */
    int root[MAX_REDUCTIONS];      /* the terms of the nodes that were asked for */
    Formula formula;
} Fusion;

/* Takes up to MAX_REDUCTIONS roots. What exceeds a formula's limits is left to earlier stages. */
bool fuse(Planner *planner, Node *const *root, int roots, Fusion *fusion);

/* What fusing some roots without any limit would give. */
typedef struct {
    int operands, reductions;
    int spannings; /* that it meets, fused or not */
    bool fits;     /* a formula's limits */
} FusionSize;

bool fusion_measure(Graph *graph, Node *const *root, int roots, FusionSize *size);

#endif
