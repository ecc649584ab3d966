#include "pipeline/shard/share.h"

#include "pipeline/graph/running.h"
#include "pipeline/pass/evaluation.h"
#include "pipeline/shard/best.h"
#include "pipeline/shard/problem.h"
#include "pipeline/shard/recipe.h"

#include <stdlib.h>

static bool check_seekable(const Graph *graph)
{
    for (int i = 0; i < graph->operands; i++)
        if (graph->operand[i]->sequential)
            return fail(graph->error, ERROR_USAGE,
                        "%s: can only be read from its start, so --shard cannot cut it; convert it "
                        "to HDF5 or .npy first",
                        graph->operand[i]->label);
    return true;
}

static void describe_part(Share *self, const CutProblem *problem, const Fill *fill)
{
    const Cut *cut = &self->cut;
    const Result *whole = problem->result;
    Box block = space_box(&cut->box, &problem->result_along, &whole->shape);
    PartKind kind = cut->is_empty ? PART_EMPTY : cut->in_blocks ? PART_BLOCK : PART_STATES;
    self->part =
        (Part){kind, whole, .is_packed = whole->original && whole->original->keeps_packing, *fill};
    memcpy(self->part.start, block.start, sizeof block.start);
    self->result =
        (Result){whole->dtype, block.size, .original = whole->original, .part = &self->part};
}

static bool narrow(Share *self, Tracing *tracing, Shard shard, Error *error)
{
    bool has_states = self->part.kind == PART_STATES;
    Narrowing narrowing = {.box = self->cut.box,
                           .remainder = has_states ? &self->remainder : NULL,
                           self->cut.axes,
                           self->cut.later};
    self->stores_operands = has_states && shard.index == 0;
    if (!tracing_narrow(tracing, &narrowing, self->stores_operands, error))
        return false;
    if (self->remainder.is_empty)
        self->part.kind = PART_EMPTY;
    return self->part.kind == PART_EMPTY ||
           ((!has_states || recipe_write(&self->remainder, &self->formula, &self->names,
                                         &self->part.recipe, error)) &&
            planner_demand(self->planner, &self->demand));
}

/* If it is best to cut the axis that top_k searches, chooses that cut. `problem` has the job's
 * result.
 */
static bool cut_search(Share *self, Tracing *tracing, Shard shard, CutProblem *problem,
                       bool *is_cut)
{
    Planner *planner = self->planner;
    Remainder remainder;
    *is_cut = false;
    if (!best_find_remainder(planner, &remainder))
        return true;
    CutProblem own;
    tracing_end_after(tracing, planner->stages - 1);
    if (!problem_pose(&own, tracing))
        return false;
    if (problem_check(&own, tracing, &(Culprits){0}, &(Error){0})) {
        cut_choose(&own, shard, &self->cut);
        *is_cut = !self->cut.in_blocks;
    }
    if (!*is_cut) {
        tracing_end_after(tracing, planner->stages);
        return true;
    }
    self->remainder = remainder;
    problem->result_along = index_map_broadcast(&(Shape){0}, false, problem->result->shape.rank);
    planner_leave_out_last(planner);
    return true;
}

static bool choose_cut(Share *self, Tracing *tracing, const OutputOptions *output,
                       CutProblem *problem, Culprits *culprits, Error *error)
{
    bool is_cut;
    if (!problem_pose(problem, tracing) ||
        !cut_search(self, tracing, output->shard, problem, &is_cut))
        return false;
    if (is_cut)
        return true;
    if (!problem_check(problem, tracing, culprits, error) ||
        !sink_foresee_chunks(output, problem->result, &problem->result_chunks, error))
        return false;
    cut_choose(problem, output->shard, &self->cut);
    return true;
}

Share *share_open(Planner *planner, const OutputOptions *output, const Fill *fill,
                  Culprits *culprits)
{
    Error *error = planner->graph->error;
    Tracing *tracing = check_seekable(planner->graph) ? tracing_open(planner, error) : NULL;
    Share *self = tracing ? allocate(sizeof *self, error) : NULL;
    CutProblem problem;
    if (self)
        self->planner = planner;
    bool done = self && choose_cut(self, tracing, output, &problem, culprits, error);
    if (done) {
        describe_part(self, &problem, fill);
        done = self->cut.is_empty || narrow(self, tracing, output->shard, error);
    }
    free(tracing);
    if (done)
        return self;
    share_close(self);
    return NULL;
}

static bool copy(Source *source, Job *job, Sink *sink, Error *error)
{
    Formula *formula = allocate(sizeof *formula, error);
    if (!formula)
        return false;
    formula->term[formula->terms++] = (Term){.kind = TERM_OPERAND};
    FormulaJob copying = {formula, &source, 1, 0, source->dtype, .settings = &job->settings};
    Result result;
    Demand demand;
    Evaluation *evaluation = evaluation_open(&copying, &result, &demand, error);
    bool copied = evaluation && evaluation_run(evaluation, job, sink, error);
    evaluation_close(evaluation);
    free(formula);
    return copied;
}

/* One that the merge does not read has only its type and shape. */
static bool store_operand(const Remainder *remainder, int number, Job *job, Sink *part,
                          Error *error)
{
    Source *source = remainder->operand[number];
    PartArray array = {.word = source->dtype, .place.size = source_shape(source)};
    recipe_name_array(&array, number);
    Sink *own = part_add_array(part, &array, NULL, error);
    bool done = own && (!(remainder->stored >> number & 1) || copy(source, job, own, error)) &&
                sink_commit(own, error);
    sink_close(own);
    return done;
}

bool share_run(Share *share, Job *job, Sink *sink, Error *error)
{
    job->observer->note(job->observer->context, "shard", share->cut.notes);
    if (share->part.kind == PART_EMPTY)
        return true;
    if (!planner_run(share->planner, job, &sink, error))
        return false;
    job->progress_before = job->progress_after;
    const Remainder *remainder = &share->remainder;
    for (int i = 0; share->stores_operands && i < remainder->operands; i++)
        if (remainder->operand[i] && !(remainder->best >> i & 1) &&
            !store_operand(remainder, i, job, sink, error))
            return false;
    return true;
}

void share_close(Share *share)
{
    if (!share)
        return;
    text_free(&share->formula);
    text_free(&share->names);
    free(share);
}
