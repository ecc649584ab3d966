/* Runs the passes that evaluation.c has planned, in turn. */
#include "pipeline/pass/evaluation_state.h"

#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "formats/internal/sink_bundle.h"
#include "pipeline/gemm/fold.h"
#include "pipeline/pass/state_export.h"
#include "pipeline/pass/state_import.h"

#include <stdlib.h>

static bool open_arrays(Evaluation *self, const Pass *pass, Job *job, Error *error)
{
    int64_t room = memory_target(&job->settings) / REDUCTIONS_SHARE;
    int64_t *held = &job->memory.used[USE_REDUCTIONS];
    for (const Group *group = pass->group; group < pass->group + pass->groups; group++) {
        Shape shape = shape_collapsed(&pass->space, group->folded);
        FOR_EACH_BIT (reduction,
                      group->local || group->whole || group->unfinished ? 0 : group->reductions) {
            int size = kind_size(self->context.reduced[reduction].kind);
            bool in_memory = shape_elements(&shape) <= (room - *held) / size;
            *held += in_memory ? shape_elements(&shape) * size : 0;
            self->array[reduction] = scratch_array_open(&shape, size, in_memory, error);
            if (!self->array[reduction])
                return false;
        }
    }
    return true;
}

/* Whether results that are stored together would get worse tiles than each alone: too large ones,
 * or ones that cut a member's chunks, which must then be encoded again for each. */
static bool is_better_apart(const PassPlan *pass, const SinkBundle *bundle, const Budget *budget)
{
    const Plan *plan = &pass->base;
    /* A stream leaves no choice of tiles, and would have to be copied. */
    for (const InputPlace *input = pass->input; input < pass->input + pass->code->inputs; input++)
        if (input->source->sequential && !input->resident)
            return false;
    bool is_worse = plan->slot.input_bytes + plan->slot.output_bytes > budget->largest_tile;
    for (int i = 0; i < bundle->members; i++)
        is_worse |=
            tiles_per_chunk(&bundle->sink.shape, &pass->walk.tile, &bundle->member[i]->chunks) > 1;
    return is_worse;
}

static bool arrange_bundle(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    if (!pass_arrange(plan, sink, budget, error))
        return false;
    plan->wants_seekable_sink |=
        is_better_apart((PassPlan *)plan, (const SinkBundle *)sink, budget);
    return true;
}

/* Stores nothing if it leaves the plan wanting a seekable sink; run_apart must then follow. */
static bool run_bundle(PassPlan *pass, Job *job, Sink *const *member, Error *error)
{
    const PlanOps *usual = pass->base.ops;
    PlanOps ops = *usual;
    ops.arrange = arrange_bundle;
    pass->base.ops = &ops;
    SinkBundle bundle;
    Sink *all = sink_bundle_init(&bundle, member, pass->code->dtype, pass->code->stores);
    bool done = job_run_unspooled(job, &pass->base, all, error);
    sink_close(all);
    pass->base.ops = usual;
    return done;
}

/* `sink` has one for each of the goal's roots. */
static bool run_plan(Evaluation *self, const Pass *pass, Job *job, Sink *const *sink, Error *error)
{
    FOR_EACH_BIT (operand, pass->operands & self->unstored)
        return gemm_fold(job, self->product[operand], self->job.operand[operand], &self->plan,
                         error);
    const PassCode *code = self->plan.code;
    Sink *member[MAX_ROOTS] = {0};
    int members = 0;
    FOR_EACH_BIT (result, pass->results) {
        /* Its type was chosen before the values of whole reductions were known. */
        if (sink[result]->dtype != code->dtype[members])
            return fail(error, ERROR_INTERNAL, "a result that was planned as %s came out as %s",
                        dtype_name(sink[result]->dtype), dtype_name(code->dtype[members]));
        member[members++] = sink[result];
    }
    return members > 1 ? run_bundle(&self->plan, job, member, error)
                       : job_run(job, &self->plan.base, *member, error);
}

static bool run_pass(Evaluation *self, const Pass *pass, Job *job, Sink *const *sink, Error *error)
{
    evaluation_turn_to(self, pass);
    PassCode *code = code_build(&self->context, pass, error);
    if (!code || !open_arrays(self, pass, job, error)) {
        free(code);
        return false;
    }
    PassPlan *plan = &self->plan;
    pass_plan_open(plan, &self->context, code, self->array, self->limits.carried_bytes);
    job->memory.used[USE_STATES] = pass_carries_only_whole(pass) ? 0 : self->limits.carried_bytes;
    bool done = pass->groups > 0 && pass->group[0].imported
                    ? import_run(&self->context, code, self->array, &plan->group[0].carry, error)
                    : export_begin(&self->context, code, *sink, error) &&
                          run_plan(self, pass, job, sink, error);
    for (int i = 0; done && i < pass->groups; i++) {
        const Group *group = &pass->group[i];
        done = group->local || carry_finish(plan->group[i].carry, error);
        FOR_EACH_BIT (reduction, done && group->whole && !group->unfinished ? group->reductions : 0)
            figure_take(&self->figure[reduction], &self->context, code, i, reduction,
                        carry_whole_states(plan->group[i].carry), &self->spare);
    }
    if (self->job.state_export)
        done = export_end(self->job.state_export, done, error);
    pass_plan_close(plan);
    job->memory.used[USE_STATES] = 0;
    free(code);
    return done;
}

/* Stores a pass's results one by one, each in its own tiles, and through a spool if need be. */
static bool run_apart(Evaluation *self, const Pass *pass, Job *job, Sink *const *sink, Error *error)
{
    FOR_EACH_BIT (operand, pass->operands)
        if (!source_spool(self->job.operand[operand], error))
            return false;
    Pass *own = allocate(sizeof *own, error);
    double step = (job->progress_after - job->progress_before) / __builtin_popcount(pass->results);
    bool done = own != NULL;
    FOR_EACH_BIT (result, done ? pass->results : 0) {
        *own = *pass;
        own->root = goal_root(&self->goal, result);
        own->results = 1U << result;
        job->progress_after = job->progress_before + step;
        done = run_pass(self, own, job, sink, error);
        job->progress_before = job->progress_after;
    }
    free(own);
    return done;
}

static bool wants_digits(const Evaluation *self, const Pass *pass, const Sink *sink)
{
    return pass->root != NO_TERM && self->job.formula->term[pass->root].kind == TERM_REDUCTION &&
           evaluation_figure(self, pass->root)->is_exact_integer && sink->is_text &&
           self->job.dtype == DTYPE_NONE;
}

static bool write_digits(const Evaluation *self, const Pass *pass, Sink *sink, Error *error)
{
    WriteRequest request = {.box = &(Box){.size = sink->shape}};
    figure_add_text(evaluation_figure(self, pass->root), &request.encoded);
    text_add(&request.encoded, "\n");
    bool written =
        request.encoded.failed ? fail_no_memory(error) : sink_write(sink, &request, error);
    text_free(&request.encoded);
    return written;
}

void evaluation_close_arrays(Evaluation *self)
{
    for (int i = 0; i < MAX_REDUCTIONS; i++) {
        source_close(self->array[i]);
        self->array[i] = NULL;
    }
}

bool evaluation_run_all(Evaluation *evaluation, Job *job, Sink *const *sink, Error *error)
{
    const Schedule *schedule = &evaluation->schedule;
    double work = 0;
    for (int i = 0; i < schedule->passes; i++)
        work += evaluation->work[i];
    double before = job->progress_before;
    double after = job->progress_after;
    job->progress_after = before;
    for (int i = 0; i < schedule->passes; i++) {
        const Pass *pass = &schedule->pass[i];
        job->progress_before = job->progress_after;
        job->progress_after += (after - before) * evaluation->work[i] / work;
        Sink *first = sink[pass->results ? __builtin_ctz(pass->results) : 0];
        bool done = wants_digits(evaluation, pass, first)
                        ? write_digits(evaluation, pass, first, error)
                        : run_pass(evaluation, pass, job, sink, error) &&
                              (!evaluation->plan.base.wants_seekable_sink ||
                               run_apart(evaluation, pass, job, sink, error));
        if (!done)
            return false;
    }
    evaluation_close_arrays(evaluation);
    job->memory.used[USE_REDUCTIONS] = 0;
    job->progress_before = before;
    job->progress_after = after;
    return true;
}

bool evaluation_run(Evaluation *evaluation, Job *job, Sink *sink, Error *error)
{
    return evaluation_run_all(evaluation, job, &sink, error);
}
