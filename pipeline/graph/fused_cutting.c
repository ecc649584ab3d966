/* A part of a fused stage is the same formula over windows on its operands. */
#include "pipeline/graph/fused_stage.h"
#include "pipeline/pass/formula_axes.h"
#include "pipeline/pass/state_export.h"

#include <stdlib.h>

struct FusedCutting {
    Evaluation *whole; /* once the stage is narrowed */
    StateExport state_export;
    Source *operand[MAX_OPERANDS];
    FormulaAxes axes;
    Box place[]; /* by term */
};

static bool describe(Stage *stage, Space *space, Error *error)
{
    FusedStage *self = (FusedStage *)stage;
    size_t terms = (size_t)self->job.formula->terms;
    if (!(self->cutting = allocate(sizeof(FusedCutting) + terms * sizeof(Box), error)))
        return false;
    FormulaAxes *axes = &self->cutting->axes;
    axes->shapes = evaluation_shapes(self->evaluation);
    axes->root = self->job.root;
    return formula_axes_find(axes, space, error);
}

static CutEffect effect(const Stage *stage, uint32_t axes)
{
    return formula_cut_effect(&((const FusedStage *)stage)->cutting->axes, axes);
}

static void blame(const Stage *stage, uint32_t axes, Culprits *culprits)
{
    const FusedStage *self = (const FusedStage *)stage;
    const Formula *formula = self->job.formula;
    uint32_t found = formula_divide(&self->cutting->axes, axes).culprits;
    FOR_EACH_BIT (number, formula->reductions > 0 ? found : 0) {
        const Reduction *reduction = &formula->reduction[number];
        culprits->item[culprits->count++] =
            (Culprit){formula->term[reduction->term].column, reduction->is_plain,
                      evaluation_reduced_dtype(self->evaluation, number)};
    }
}

static void plan_export(const FusedStage *self, const Narrowing *narrowing)
{
    const FormulaJob *job = &self->job;
    const FormulaAxes *axes = &self->cutting->axes;
    StateExport *state_export = &self->cutting->state_export;
    Division division = formula_divide(axes, narrowing->axes);
    state_export->whole = axes->shapes;
    /* Along an axis that a reduction lacks, only the first shard does it. */
    FOR_EACH_BIT (reduction, division.exported)
        if (!(narrowing->later & ~formula_axes_of(axes, reduced_term(axes->shapes, reduction))))
            state_export->reductions |= 1U << reduction;
    Remainder *remainder = narrowing->remainder;
    *remainder = (Remainder){!state_export->reductions,
                             job->formula,
                             job->root,
                             job->dtype,
                             job->overflow,
                             job->operands,
                             .stored = division.stored};
    for (int i = 0; i < job->operands; i++)
        remainder->operand[i] = job->operand[i];
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    FusedStage *self = (FusedStage *)stage;
    FusedCutting *cutting = self->cutting;
    FormulaJob job = self->job;
    if (narrowing->remainder) {
        plan_export(self, narrowing);
        if (narrowing->remainder->is_empty)
            return true;
        job.root = NO_TERM;
        job.state_export = &cutting->state_export;
    }
    const FormulaAxes *axes = &cutting->axes;
    for (int i = 0; i < job.formula->terms; i++)
        cutting->place[i] = space_box(&narrowing->box, &axes->along[i], &axes->shapes->shape[i]);
    for (int i = 0; i < job.operands; i++)
        cutting->operand[axes->operand[i]] = narrowing->window[i];
    job.operand = cutting->operand;
    job.place = cutting->place;
    cutting->whole = self->evaluation;
    self->evaluation = evaluation_open(&job, &(Result){0}, &stage->demand, error);
    return self->evaluation != NULL;
}

const CuttingOps FUSED_CUTTING = {describe, effect, blame, narrow};

void fused_cutting_close(FusedCutting *cutting)
{
    if (cutting)
        evaluation_close(cutting->whole);
    free(cutting);
}
