#include "pipeline/groups/stage.h"

#include "pipeline/graph/edge_fusion.h"

#include <stdlib.h>

_Static_assert(2 * MOST_LOAD_OPERANDS <= MAX_EDGE_SOURCES, "values and weights share an edge");
_Static_assert(3 * MOST_LOAD_OPERANDS + 1 + MOST_STORE_OPERANDS <= MAX_SOURCES,
               "the demand lists all");

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    GroupStage *self = (GroupStage *)stage;
    if (!self->stores)
        return group_plan_run(self->plan, job, sink, error);
    Temporary *results = &self->results;
    if (!temporary_allocate(results, account_room_for_temporaries(&job->memory), error))
        return false;
    job->memory.used[USE_TEMPORARIES] += results->memory;
    bool done = group_plan_run(self->plan, job, &results->sink, error);
    job->progress_before = job->progress_after;
    done = done && evaluation_run(self->evaluation, job, sink, error);
    job->memory.used[USE_TEMPORARIES] -= results->memory;
    temporary_release(results);
    return done;
}

static void forget_plan(GroupStage *self)
{
    evaluation_close(self->evaluation);
    self->evaluation = NULL;
    free(self->plan);
}

static void close_stage(Stage *stage)
{
    forget_plan((GroupStage *)stage);
    free(stage);
}

static bool plan_store(GroupStage *self, Result *result, DType *nominal, Error *error)
{
    Source *results = &self->results.source;
    temporary_init(&self->results, "a reduction", result->dtype, &result->shape);
    results->nominal = *nominal;
    results->is_scratch = true;
    self->store.operand[0] = results;
    Demand own;
    if (!(self->evaluation = evaluation_open(&self->storing, result, &own, error)))
        return false;
    *nominal = evaluation_nominal_dtype(self->evaluation);
    Demand *demand = &self->base.demand;
    for (int i = 0; i < demand->sources; i++)
        self->source[i] = demand->source[i];
    for (int i = 1; i < own.sources; i++)
        self->source[demand->sources++] = own.source[i];
    demand->source = self->source;
    demand->bytes_written = own.bytes_written;
    features_add(&demand->needs, own.needs);
    return true;
}

bool group_stage_plan(GroupStage *stage, Result *result, DType *nominal, Error *error)
{
    forget_plan(stage);
    stage->plan = group_plan_open(&stage->job, stage->storing.settings, result, nominal,
                                  &stage->base.demand, error);
    return stage->plan && (!stage->stores || plan_store(stage, result, nominal, error));
}

/* Makes the formula's operands those of the edge, to which it adds any that are new. */
static void share_sources(Edge *edge, Fusion *fusion)
{
    for (int i = 0; i < fusion->operands; i++) {
        int number = 0;
        while (number < edge->sources && edge->source[number] != fusion->operand[i])
            number++;
        edge->sources += number == edge->sources;
        edge->source[number] = fusion->operand[i];
        fusion->formula.term[i].number = number;
    }
}

static bool fuse_inputs(Planner *planner, GroupStage *self, const Node *node)
{
    GroupJob *job = &self->job;
    for (int i = 0; i < node->inputs; i++)
        if (!fuse_load(planner, node->input[i], &self->load[i]))
            return false;
    job->values = fusion_edge(&self->load[GROUPED_VALUES], 0);
    job->labels = fusion_edge(&self->load[GROUPED_LABELS], 0);
    if (node->inputs > GROUPED_WEIGHTS) {
        share_sources(&job->values, &self->load[GROUPED_WEIGHTS]);
        job->weights = &self->load[GROUPED_WEIGHTS].formula;
    }
    return true;
}

Stage *group_stage_open(Planner *planner, Node *node, const Node *producer, const Storing *storing,
                        const GroupJob *job)
{
    static const StageOps OPS = {run, close_stage, .cutting = &GROUP_CUTTING};
    Graph *graph = planner->graph;
    GroupStage *self = allocate(sizeof *self, graph->error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    stage->ops = &OPS;
    stage->finishes_on_host = true;
    self->job = *job;
    self->job.whole = job->shape;
    self->job.dtype = storing_dtype(&(Storing){storing->dtype, .is_intermediate = true}, false);
    self->job.overflow = storing->overflow;
    self->stores = node != producer || !storing->is_intermediate;
    Fusion *store = &self->store;
    if (fuse_inputs(planner, self, producer) &&
        (!self->stores || fuse_store(planner, node, producer, store))) {
        self->storing = (FormulaJob){
            &store->formula, store->operand,        store->operands,
            store->root[0],  storing->dtype,        storing->overflow,
            storing->fill,   graph->rules.settings, .is_intermediate = storing->is_intermediate};
        if (group_stage_plan(self, &stage->result, &stage->nominal, graph->error))
            return stage;
    }
    close_stage(stage);
    return NULL;
}
