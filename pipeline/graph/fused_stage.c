#include "pipeline/graph/fused_stage.h"

#include "pipeline/graph/planner.h"
#include "pipeline/shard/formula_share.h"

#include <stdlib.h>

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return evaluation_run(((FusedStage *)stage)->evaluation, job, sink, error);
}

static Share *share(Stage *stage, const OutputOptions *output, Culprits *culprits, Error *error)
{
    const FusedStage *self = (FusedStage *)stage;
    return formula_share_open(&self->job, self->evaluation, &stage->result, output, culprits,
                              error);
}

static void close_stage(Stage *stage)
{
    evaluation_close(((FusedStage *)stage)->evaluation);
    free(stage);
}

/* Without a `storing`, the roots are figures. */
static Stage *open_stage(Planner *planner, Node *const *root, int roots, const Storing *storing)
{
    static const StageOps OPS = {run, share, close_stage};
    Graph *graph = planner->graph;
    FusedStage *self = allocate(sizeof *self, graph->error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    Fusion *fusion = &self->fusion;
    stage->ops = &OPS;
    if (fuse(planner, root, roots, fusion)) {
        self->job = (FormulaJob){&fusion->formula,
                                 fusion->operand,
                                 fusion->operands,
                                 storing ? fusion->root[0] : NO_TERM,
                                 graph->rules.dtype,
                                 graph->rules.overflow,
                                 storing ? storing->fill : (Fill){0},
                                 .settings = graph->rules.settings,
                                 .is_intermediate = storing && storing->is_intermediate};
        self->evaluation =
            evaluation_open(&self->job, &stage->result, &stage->demand, graph->error);
    }
    if (!self->evaluation) {
        close_stage(stage);
        return NULL;
    }
    stage->nominal = evaluation_nominal_dtype(self->evaluation);
    return stage;
}

Stage *fused_stage_open(Planner *planner, Node *node, const Storing *storing)
{
    return open_stage(planner, &node, 1, storing);
}

Stage *fused_stage_open_figures(Planner *planner, Node *const *reduction, int count)
{
    return open_stage(planner, reduction, count, NULL);
}
