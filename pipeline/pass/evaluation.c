#include "pipeline/pass/evaluation.h"

#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "formats/internal/sink_bundle.h"
#include "kernels/host/launch.h"
#include "pipeline/gemm/fold.h"
#include "pipeline/pass/pass_plan.h"
#include "pipeline/pass/state_export.h"
#include "pipeline/pass/state_import.h"

#include <stdlib.h>

/* A tile with local reductions is at most this many chunks. */
enum { LOCAL_CHUNKS = 8 };
#define LOCAL_BYTES (4 * MIB)

struct Evaluation {
    FormulaJob job;
    ScheduleLimits limits;
    DType nominal;
    Source *array[MAX_REDUCTIONS];
    uint32_t unstored; /* the operands that come from a `product` */
    Plan *product[MAX_OPERANDS];
    double work[MAX_PASSES]; /* the bytes that each pass moves */
    Goal goal;
    Fill fill[MAX_ROOTS];
    Context context;
    Schedule schedule;
    Shapes shapes;
    PassPlan plan;
    Program spare;
    Figure figure[MAX_REDUCTIONS];
};

static bool states_fit_unordered(const Evaluation *self, const PassCode *code)
{
    const Pass *pass = code->pass;
    double bytes = 0;
    for (const Group *group = pass->group; group < pass->group + pass->groups; group++) {
        int64_t results = shape_depth(&pass->space, ~group->folded);
        if (!group->local && results == LENGTH_UNKNOWN)
            return false;
        const Program *folding = &code->program[code->group[group - pass->group].folding];
        int64_t usual = (int64_t)MOST_STATE_BYTES * __builtin_popcount(group->reductions);
        if (!group->local)
            bytes += (double)results *
                     (double)max64(usual, group->whole ? 0 : program_output_bytes(folding));
    }
    return bytes <= (double)self->limits.carried_bytes;
}

/* Settles one thing about a stream that the pass reads, if there is one, and then sets `changed`.
 */
static bool settle_streams(const Evaluation *self, const PassCode *code, uint32_t *read,
                           bool *changed, Error *error)
{
    const Pass *pass = code->pass;
    for (const PassInput *input = code->input; input < code->input + code->inputs; input++) {
        Source *source = input->is_reduction ? NULL : self->job.operand[input->number];
        if (!source || !source->sequential)
            continue;
        bool again = *read >> input->number & 1;
        *read |= 1U << input->number;
        bool unknown = has_unknown_length(&source->shape);
        bool leads = unknown && input_can_stream(pass, input) && input->map.axis[0] == 0 &&
                     !(pass->spannings && pass->spanned & 1);
        if (!again && leads && !has_unknown_length(&pass->space)) {
            /* It must be as long as the other operands. */
            source->shape.dim[0] = pass->space.dim[0];
            return *changed = source->length_assumed = true;
        }
        if (again || (unknown && !(leads && states_fit_unordered(self, code)))) {
            *changed = true;
            return source_spool(source, error);
        }
    }
    return true;
}

static void add_group_demand(const PassCode *code, int number, Demand *demand)
{
    const Pass *pass = code->pass;
    const Group *group = &pass->group[number];
    const LineKernel *kernel = &code->group[number].kernel;
    Box all = group_region(pass, group, &(Box){.size = pass->space});
    demand->host_seconds +=
        host_seconds_per_element(&code->program[code->group[number].folding]) *
        (double)max64(shape_elements(&all.size), 0) /
        (double)max64(shape_depth(&all.size, index_map_unpaired(&group->frame)), 1);
    if (!group->spanning)
        return;
    demand->host_seconds +=
        kernel->host_seconds * (double)shape_depth(&all.size, ~spanning_axes(group->spanning));
    demand->most_threads = max64(demand->most_threads, shape_depth(&all.size, ~pass->spanned));
    demand->launches[kernel->kind] = true;
    demand->needs.float64 |= dtype_part(kernel->input) == DTYPE_FLOAT64;
}

static void add_demand(Evaluation *self, const PassCode *code, int number, Demand *demand)
{
    const Pass *pass = code->pass;
    double read_before = demand->bytes_read;
    FOR_EACH_BIT (operand, pass->operands)
        demand_add_read(demand, self->job.operand[operand], pass->spanned & 1);
    double read = demand->bytes_read - read_before;
    double stored =
        code->stores ? (double)max64(shape_elements(&self->shapes.shape[pass->root]), 0) : 0;
    double written = stored * sink_bundle_offset(code->dtype, code->stores, code->stores);
    self->work[number] = read + written + 1;
    demand->holds_half |= !pass_carries_only_whole(pass);
    demand->bytes_written += written;
    if (!pass->operands && !pass->spannings)
        return;
    demand->passes++;
    work_add_needs(&(Work){code->program, .programs = code->launches}, &demand->needs);
    for (int i = 0; i < pass->groups; i++)
        add_group_demand(code, i, demand);
    for (int i = code->launches - code->stores; i < code->launches; i++)
        demand->host_seconds += host_seconds_per_element(&code->program[i]) * stored;
}

static bool rehearse_whole(Evaluation *self, const PassCode *code, int group, Error *error)
{
    const Program *folding = &code->program[code->group[group].folding];
    void *zeros = allocate((size_t)program_output_offset(folding, folding->outputs, 1), error);
    bool done =
        zeros && code_finish_whole(&self->context, code, group, zeros, LENGTH_UNKNOWN, error);
    free(zeros);
    return done;
}

/* Makes the context that of the pass's root. What several roots share belongs to none of them. */
static void turn_to(Evaluation *self, const Pass *pass)
{
    self->context.root = self->job.others > 0 ? pass->root : self->job.root;
}

static Goal goal_of(const FormulaJob *job)
{
    return (Goal){job->root, job->state_export ? job->state_export->reductions : 0,
                  job->state_import ? job->state_import->reductions : 0, job->others, job->other};
}

/* Builds every pass without running it. Stops early, setting `changed`, if a shape was settled. */
static bool rehearse(Evaluation *self, Result *result, Demand *demand, bool *changed, Error *error)
{
    if (!shapes_infer(&self->shapes, error))
        return false;
    const FormulaJob *job = &self->job;
    schedule_passes(&self->shapes, self->goal, self->limits, &self->schedule);
    *demand = (Demand){.source = self->job.operand, .sources = self->job.operands};
    uint32_t read = 0;
    bool done = true;
    for (int i = 0; done && !*changed && i < self->schedule.passes; i++) {
        const Pass *pass = &self->schedule.pass[i];
        if (job->state_import && pass->operands & job->state_import->absent)
            return fail(error, ERROR_DATA, "the parts lack the states of a reduction");
        turn_to(self, pass);
        PassCode *code = code_build(&self->context, pass, error);
        done = code && settle_streams(self, code, &read, changed, error);
        for (int group = 0; done && group < pass->groups; group++)
            done = !pass->group[group].whole || rehearse_whole(self, code, group, error);
        if (done) {
            add_demand(self, code, i, demand);
            int store = 0;
            FOR_EACH_BIT (number, pass->results)
                result[number].dtype = code->dtype[store++];
            self->nominal = code->nominal;
        }
        free(code);
    }
    return done;
}

static ScheduleLimits limits_for(const Settings *settings)
{
    int64_t memory = memory_target(settings);
    int64_t local =
        settings->chunk_bytes ? min64(settings->chunk_bytes, memory) * LOCAL_CHUNKS : LOCAL_BYTES;
    int64_t tightest = settings->device_memory ? min64(memory, settings->device_memory) : memory;
    return (ScheduleLimits){min64(min64(local, tightest / LOCAL_TILE_SHARE), MAX_LAUNCH_ELEMENTS),
                            memory / STATES_SHARE};
}

/* A root inherits nothing from the operands that only other roots use. */
static Storage storage_of(const Evaluation *self, int root)
{
    const FormulaJob *job = &self->job;
    Uses uses = self->shapes.uses[root];
    for (int i = job->formula->reductions - 1; i >= 0; i--) {
        Uses inner = uses.reductions >> i & 1 ? reduced_uses(&self->shapes, i) : (Uses){0};
        uses.operands |= inner.operands;
        uses.reductions |= inner.reductions;
    }
    Source *own[MAX_OPERANDS];
    int count = 0;
    FOR_EACH_BIT (operand, uses.operands)
        own[count++] = job->operand[operand];
    return inherited_storage(own, count, &self->shapes.shape[root]);
}

Evaluation *evaluation_open(const FormulaJob *job, Result *result, Demand *demand, Error *error)
{
    Evaluation *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->job = *job;
    self->goal = goal_of(job);
    for (int i = 0; i <= job->others; i++)
        self->fill[i] = i ? job->other_fill[i - 1] : job->fill;
    self->limits = limits_for(job->settings);
    self->shapes.formula = job->formula;
    self->shapes.operand = job->operand;
    self->context = (Context){&self->shapes,
                              job->root,
                              job->dtype,
                              job->overflow,
                              true,
                              job->state_export,
                              .state_import = job->state_import,
                              .fill = self->fill,
                              &self->goal,
                              .is_intermediate = job->is_intermediate};
    self->shapes.place = job->place;
    for (bool changed = true; changed;) {
        changed = false;
        if (!rehearse(self, result, demand, &changed, error)) {
            evaluation_close(self);
            return NULL;
        }
    }
    self->context.rehearsal = false;
    for (int i = 0; job->root != NO_TERM && i <= job->others; i++) {
        int root = goal_root(&self->goal, i);
        result[i].shape = self->shapes.shape[root];
        result[i].inherited = storage_of(self, root);
    }
    return self;
}

static bool can_fold_product(const Evaluation *self, const Schedule *schedule, int operand,
                             const Plan *product)
{
    int readers = 0;
    for (const Pass *pass = schedule->pass; pass < schedule->pass + schedule->passes; pass++)
        if (pass->operands >> operand & 1 &&
            (readers++ > 0 || pass->operands & self->unstored ||
             !gemm_can_fold(product, pass, self->limits.carried_bytes)))
            return false;
    return readers == 1;
}

bool evaluation_take_product(Evaluation *evaluation, const Source *operand, Plan *product)
{
    const FormulaJob *job = &evaluation->job;
    int number = -1;
    for (int i = 0; i < job->operands; i++) {
        /* Other passes than were rehearsed might read it twice. */
        if (job->operand[i]->sequential)
            return false;
        number = job->operand[i] == operand ? i : number;
    }
    Schedule *schedule = number < 0 || job->formula->spannings ? NULL : malloc(sizeof *schedule);
    if (!schedule)
        return false;
    /* A product's pieces need not span any axis, so no reduction can be local. */
    ScheduleLimits limits = {.carried_bytes = evaluation->limits.carried_bytes};
    schedule_passes(&evaluation->shapes, evaluation->goal, limits, schedule);
    bool takes = can_fold_product(evaluation, schedule, number, product);
    if (takes) {
        evaluation->schedule = *schedule;
        evaluation->unstored |= 1U << number;
        evaluation->product[number] = product;
        for (int i = 0; i < schedule->passes; i++)
            evaluation->work[i] = (double)shape_elements(&schedule->pass[i].space) + 1;
    }
    free(schedule);
    return takes;
}

DType evaluation_nominal_dtype(const Evaluation *evaluation)
{
    return evaluation->nominal;
}

const Shapes *evaluation_shapes(const Evaluation *evaluation)
{
    return &evaluation->shapes;
}

DType evaluation_reduced_dtype(const Evaluation *evaluation, int reduction)
{
    return evaluation->context.reduced[reduction].state.dtype;
}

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

static void keep_figure(Evaluation *self, const PassCode *code, int group, int reduction)
{
    Figure *figure = &self->figure[reduction];
    const ReductionState *state = &code->group[group].state[reduction];
    const Program *folding = &code->program[code->group[group].folding];
    const char *states = carry_whole_states(self->plan.group[group].carry);
    if (state->rule.reducer == REDUCER_TALLY)
        memcpy(figure->bins, states + program_output_offset(folding, state->output, 1),
               (size_t)state->rule.bins * sizeof figure->bins[0]);
    figure->is_exact_integer = !dtype_is_float(dtype_part(state->dtype)) &&
                               reduction_exact_sum(state, folding, states, &figure->sum);

    figure->count = (int64_t)self->context.reduced[reduction].constant[0];

    Expression expression = expression_begin(&self->spare, DTYPE_NONE, OVERFLOW_SATURATE);
    Value value = code_whole_result(&self->context, &expression, reduction);
    int stored = expression_convert(&expression, value, value.dtype).node;
    decimal_format(figure->text, value.dtype, self->spare.node[stored].constant);
    if (dtype_is_complex(value.dtype))
        value = expression_real_part(&expression, value);
    int real = expression_as_float(&expression, value, DTYPE_FLOAT64).node;
    figure->number = f64_from_bits(self->spare.node[real].constant[0]);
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
    turn_to(self, pass);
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
            keep_figure(self, code, i, reduction);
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

const Figure *evaluation_figure(const Evaluation *evaluation, int term)
{
    return &evaluation->figure[evaluation->job.formula->term[term].number];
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

static void close_arrays(Evaluation *self)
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
    close_arrays(evaluation);
    job->memory.used[USE_REDUCTIONS] = 0;
    job->progress_before = before;
    job->progress_after = after;
    return true;
}

bool evaluation_run(Evaluation *evaluation, Job *job, Sink *sink, Error *error)
{
    return evaluation_run_all(evaluation, job, &sink, error);
}

void figure_add_text(const Figure *figure, Text *out)
{
    if (figure->is_exact_integer)
        exact_sum_add_digits(&figure->sum, out);
    else
        text_add(out, figure->text);
}

void evaluation_close(Evaluation *evaluation)
{
    if (evaluation)
        close_arrays(evaluation);
    free(evaluation);
}
