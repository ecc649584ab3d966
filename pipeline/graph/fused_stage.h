/* The stage of elementwise operations and reductions, which run as the passes of one formula. */
#ifndef PIPELINE_GRAPH_FUSED_STAGE_H
#define PIPELINE_GRAPH_FUSED_STAGE_H

#include "pipeline/graph/fusion.h"
#include "pipeline/graph/planner.h"
#include "pipeline/pass/evaluation.h"

typedef struct FusedCutting FusedCutting;

typedef struct {
    Stage base;
    FormulaJob job;
    Evaluation *evaluation;
    FusedCutting *cutting; /* for a shard */
    Fusion fusion;
    int output[MAX_ROOTS]; /* of a shared stage: for each root, the number of its sink */
    Fill fill[MAX_ROOTS];
    Result result[]; /* for each root; the base has a copy of the first */
} FusedStage;

/* The contract of Op.open_stage, for any node. */
Stage *fused_stage_open(Planner *planner, Node *node, const Storing *storing);

/* A stage that stores nothing, but works out up to MAX_REDUCTIONS whole reductions. */
Stage *fused_stage_open_figures(Planner *planner, Node *const *reduction, int count);

/* A stage that writes up to MAX_ROOTS outputs, which share their passes. It fills in their results.
 */
Stage *fused_stage_open_shared(Planner *planner, PlannedOutput *const *output, int count);

/* Runs such a stage, given all the job's sinks. */
bool fused_stage_run_shared(Stage *stage, Job *job, Sink *const *sink, Error *error);

/* In fused_cutting.c. The function accepts NULL. */
extern const CuttingOps FUSED_CUTTING;
void fused_cutting_close(FusedCutting *cutting);

#endif
