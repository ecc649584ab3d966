#include "pipeline/pass/evaluation.h"

#include "core/sizes.h"
#include "formats/internal/sink_bundle.h"
#include "kernels/host/launch.h"
#include "pipeline/gemm/fold.h"
#include "pipeline/pass/evaluation_state.h"
#include "pipeline/pass/pass_lines.h"
#include "pipeline/pass/state_export.h"

#include <stdlib.h>

/* Bytes a second for one core. Lines outgrow the cache that other elementwise work stays in. */
#define LINES_RATE 6e9

/* A tile with local reductions is at most this many chunks. */
enum { LOCAL_CHUNKS = 8 };
#define LOCAL_BYTES (4 * MIB)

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
    demand->launches[kernel->kind]++;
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
    Shape smallest = shape_collapsed(&pass->space, ~pass->spanned);
    if (pass->spannings && !has_unknown_length(&pass->space))
        demand->host_seconds += (double)lines_bytes(code, &smallest) / LINES_RATE *
                                (double)shape_depth(&pass->space, ~pass->spanned);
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
        evaluation_turn_to(self, pass);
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
    int64_t tightest = memory_on_any_engine(settings);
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

const Figure *evaluation_figure(const Evaluation *evaluation, int term)
{
    return &evaluation->figure[evaluation->job.formula->term[term].number];
}

void evaluation_close(Evaluation *evaluation)
{
    if (evaluation)
        evaluation_close_arrays(evaluation);
    free(evaluation);
}
