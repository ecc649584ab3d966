#include "pipeline/shard/formula_share.h"

#include "pipeline/pass/state_export.h"
#include "pipeline/shard/formula_axes.h"

#include <stdlib.h>

typedef struct {
    Share base;
    FormulaJob whole_job;
    bool is_first;
    Evaluation *whole, *own;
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
    evaluation_close(self->whole);
    free(self->place);
    free(self);
}

static bool plan_export(FormulaShare *self, const char *text, Error *error)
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
    for (const Name *name = job->formula->name; name < job->formula->name + job->formula->names;
         name++) {
        const Term *term = &job->formula->term[name->term];
        if (term->kind == TERM_NUMBER)
            share_name_number(share, name->name, name->length, term->literal);
        else
            share_name_operand(share, name->name, name->length, job->operand[term->number],
                               term->number, self->division.stored >> term->number & 1);
    }
    return share_set_recipe(share, text, job->dtype, job->overflow, error);
}

static bool open_own(FormulaShare *self, const Settings *settings, Error *error)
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
                window_open(&share->window[number], job.operand[number], &self->place[i]);
    }
    job.operand = self->operand;
    job.place = self->place;
    job.pairing = NULL;
    if (share->part.kind == PART_STATES) {
        job.root = NO_TERM;
        job.state_export = &self->state_export;
    }
    Result own;
    self->own = evaluation_open(&job, settings, &own, &share->demand, error);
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
    culprits->reductions = formula_find_culprits(&self->axes, &share->problem);
    if (!culprits->reductions)
        return share_cut(share, output, error);
    FOR_EACH_BIT (reduction, culprits->reductions)
        culprits->dtype[reduction] = evaluation_reduced_dtype(self->whole, reduction);
    return fail(error, ERROR_USAGE, "--shard: the formula needs a second pass over its data");
}

Share *formula_share_open(const FormulaJob *job, const char *text, const OutputOptions *output,
                          const Settings *settings, Culprits *culprits, Error *error)
{
    static const ShareOps OPS = {formula_share_run, formula_share_close};
    for (int i = 0; i < job->operands; i++)
        if (!share_check_seekable(job->operand[i], error))
            return NULL;
    FormulaShare *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Share *share = &self->base;
    share->ops = &OPS;
    self->whole_job = *job;
    share->part.fill = job->fill;
    self->is_first = output->shard.index == 0;
    Demand demand;
    self->whole = evaluation_open(job, settings, &share->whole, &demand, error);
    if (self->whole && find_cut(self, output, culprits, error) &&
        (share->part.kind != PART_STATES || plan_export(self, text, error)) &&
        (share->part.kind == PART_EMPTY || open_own(self, settings, error)))
        return share;
    share_close(share);
    return NULL;
}
