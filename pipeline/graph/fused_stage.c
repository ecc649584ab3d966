#include "pipeline/graph/fused_stage.h"

#include <stdlib.h>

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return evaluation_run(((FusedStage *)stage)->evaluation, job, sink, error);
}

static void close_stage(Stage *stage)
{
    evaluation_close(((FusedStage *)stage)->evaluation);
    fused_cutting_close(((FusedStage *)stage)->cutting);
    free(stage);
}

static bool take_product(Stage *stage, const Source *operand, Plan *product)
{
    bool takes = evaluation_take_product(((FusedStage *)stage)->evaluation, operand, product);
    stage->demand.holds_half |= takes;
    return takes;
}

/* Takes a storing for each root; without any, the roots are figures. */
static Stage *open_stage(Planner *planner, Node *const *root, int roots, const Storing *storing)
{
    static const StageOps OPS = {run, close_stage, &FUSED_CUTTING, take_product};
    Graph *graph = planner->graph;
    FusedStage *self = allocate(sizeof *self + (size_t)roots * sizeof(Result), graph->error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    Fusion *fusion = &self->fusion;
    stage->ops = &OPS;
    for (int i = 0; storing && i < roots; i++)
        self->fill[i] = storing[i].fill;
    if (fuse(planner, root, roots, fusion)) {
        self->job = (FormulaJob){&fusion->formula,
                                 fusion->operand,
                                 fusion->operands,
                                 storing ? fusion->root[0] : NO_TERM,
                                 graph->rules.dtype,
                                 graph->rules.overflow,
                                 self->fill[0],
                                 .settings = graph->rules.settings,
                                 .is_intermediate = storing && storing->is_intermediate,
                                 .others = storing ? roots - 1 : 0,
                                 .other = fusion->root + 1,
                                 .other_fill = self->fill + 1};
        self->evaluation = evaluation_open(&self->job, self->result, &stage->demand, graph->error);
    }
    if (!self->evaluation) {
        close_stage(stage);
        return NULL;
    }
    stage->result = self->result[0];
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

Stage *fused_stage_open_shared(Planner *planner, PlannedOutput *const *output, int count)
{
    const Rules *rules = &planner->graph->rules;
    Node *root[MAX_ROOTS] = {0};
    Storing storing[MAX_ROOTS] = {0};
    for (int i = 0; i < count; i++) {
        root[i] = output[i]->node;
        storing[i] = (Storing){rules->dtype, rules->overflow, output[i]->fill, false};
    }
    FusedStage *self = (FusedStage *)open_stage(planner, root, count, storing);
    for (int i = 0; self && i < count; i++) {
        self->output[i] = output[i]->number;
        output[i]->result = &self->result[i];
        node_axes(root[i], &self->result[i].axes);
    }
    return (Stage *)self;
}

bool fused_stage_run_shared(Stage *stage, Job *job, Sink *const *sink, Error *error)
{
    const FusedStage *self = (FusedStage *)stage;
    Sink *own[MAX_ROOTS];
    for (int i = 0; i <= self->job.others; i++)
        own[i] = sink[self->output[i]];
    return evaluation_run_all(self->evaluation, job, own, error);
}
