/* The stage of elementwise operations and reductions, which run as the passes of one formula. */
#ifndef PIPELINE_GRAPH_FUSED_STAGE_H
#define PIPELINE_GRAPH_FUSED_STAGE_H

#include "pipeline/graph/fusion.h"
#include "pipeline/pass/evaluation.h"

typedef struct {
    Stage base;
    FormulaJob job;
    Evaluation *evaluation;
    Fusion fusion;
} FusedStage;

/* The contract of Op.open_stage, for any node. */
Stage *fused_stage_open(Planner *planner, Node *node, const Storing *storing);

/* A stage that stores nothing, but works out up to MAX_REDUCTIONS whole reductions. */
Stage *fused_stage_open_figures(Planner *planner, Node *const *reduction, int count);

#endif
