#include "pipeline/shard/formula_share.h"

#include "pipeline/pass/state_export.h"
#include "pipeline/shard/formula_axes.h"
#include "pipeline/shard/recipe.h"

#include <stdlib.h>

typedef struct {
    Share base;
    FormulaJob whole_job;
    bool is_first;
    const Evaluation *whole;
    Evaluation *own;
    Text recipe;
    Division division;
    StateExport state_export;
    Source *operand[MAX_OPERANDS];
    Box *place; /* by term */
    FormulaAxes axes;
} FormulaShare;

static bool formula_share_run(Share *share, Job *job, Sink *sink, Error *error)
{
    FormulaShare *self = (FormulaShare *)share;
    const FormulaJob *whole = &self->whole_job;
    for (int i = 0; self->is_first && share->part.kind == PART_STATES && i < whole->operands; i++)
        if (!share_store_operand(whole->operand[i], i, self->division.stored >> i & 1, job, sink,
                                 error))
            return false;
    return evaluation_run(self->own, job, sink, error);
}

static void formula_share_close(Share *share)
{
    FormulaShare *self = (FormulaShare *)share;
    evaluation_close(self->own);
    text_free(&self->recipe);
    free(self->place);
    free(self);
}

static bool plan_export(FormulaShare *self, Error *error)
{
    Share *share = &self->base;
    const FormulaJob *job = &self->whole_job;
    const Shapes *shapes = self->state_export.whole = self->axes.shapes;
    self->division = formula_divide(&self->axes, share->cut.axes);
    /* Along an axis that a reduction lacks, only the first shard does it. */
    FOR_EACH_BIT (reduction, self->division.exported)
        if (!(share->cut.later & ~formula_axes_of(&self->axes, reduced_term(shapes, reduction))))
            self->state_export.reductions |= 1U << reduction;
    if (!self->state_export.reductions)
        share->part.kind = PART_EMPTY;
    return recipe_write(share, job, self->division.stored, &self->recipe, error);
}

static bool open_own(FormulaShare *self, Error *error)
{
    Share *share = &self->base;
    FormulaJob job = self->whole_job;
    const Formula *formula = job.formula;
    if (!(self->place = allocate((size_t)formula->terms * sizeof(Box), error)))
        return false;
    for (int i = 0; i < formula->terms; i++) {
        int number = formula->term[i].number;
        self->place[i] = cut_box(&share->cut, &self->axes.shapes->shape[i], &self->axes.along[i]);
        if (formula->term[i].kind == TERM_OPERAND)
            self->operand[number] =
                view_source_of_box(&share->window[number], job.operand[number], &self->place[i]);
    }
    job.operand = self->operand;
    job.place = self->place;
    if (share->part.kind == PART_STATES) {
        job.root = NO_TERM;
        job.state_export = &self->state_export;
    }
    Result own;
    self->own = evaluation_open(&job, &own, &share->demand, error);
    return self->own != NULL;
}

static bool find_cut(FormulaShare *self, const OutputOptions *output, Culprits *culprits,
                     Error *error)
{
    Share *share = &self->base;
    self->axes.shapes = evaluation_shapes(self->whole);
    self->axes.root = self->whole_job.root;
    if (!formula_axes_find(&self->axes, &share->problem, error))
        return false;
    uint32_t found = formula_find_culprits(&self->axes, &share->problem);
    if (!found)
        return share_cut(share, output, error);
    const Formula *formula = self->whole_job.formula;
    FOR_EACH_BIT (number, formula->reductions > 0 ? found : 0) {
        const Reduction *reduction = &formula->reduction[number];
        culprits->item[culprits->count++] =
            (Culprit){formula->term[reduction->term].column, reduction->is_plain,
                      evaluation_reduced_dtype(self->whole, number)};
    }
    return fail(error, ERROR_USAGE, "--shard: the formula needs a second pass over its data");
}

Share *formula_share_open(const FormulaJob *job, const Evaluation *whole, const Result *result,
                          const OutputOptions *output, Culprits *culprits, Error *error)
{
    static const ShareOps OPS = {formula_share_run, formula_share_close};
    FormulaShare *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Share *share = &self->base;
    share->ops = &OPS;
    self->whole_job = *job;
    share->part.fill = job->fill;
    self->is_first = output->shard.index == 0;
    self->whole = whole;
    share->whole = *result;
    if (find_cut(self, output, culprits, error) &&
        (share->part.kind != PART_STATES || plan_export(self, error)) &&
        (share->part.kind == PART_EMPTY || open_own(self, error)))
        return share;
    share_close(share);
    return NULL;
}
