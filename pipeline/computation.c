#include "pipeline/computation.h"

#include "pipeline/graph/planner.h"

#include <stdlib.h>

struct Computation {
    Request request;
    Graph *graph;
    Planner *planner;
    Stage **last; /* for each result, the stage that gives it */
    Fusion *fusion;
    Demand demand;
    int operands;
    Source *operand[]; /* the arguments that are arrays */
};

static void forget_plan(Computation *self)
{
    planner_close(self->planner);
    graph_close(self->graph);
    self->planner = NULL;
    self->graph = NULL;
}

static bool add_results(Computation *self, Node *const *root)
{
    const Request *request = &self->request;
    if (request->goal == GOAL_FUSION)
        return (self->fusion = graph_allocate(self->graph, sizeof *self->fusion)) &&
               fuse(self->planner, root, 1, self->fusion);
    if (request->goal == GOAL_FIGURES)
        return (self->last[0] = planner_add_figures(self->planner, root, request->results)) != NULL;
    for (int i = 0; i < request->results; i++) {
        self->last[i] = planner_add_output(self->planner, root[i], &request->wanted[i].fill, i);
        if (!self->last[i])
            return false;
        Result *result = &self->last[i]->result;
        result->original = self->operands > 0 ? self->operand[0]->metadata : NULL;
        result->is_logical = root[i]->truth == TRUTH_LOGICAL && request->rules.dtype == DTYPE_NONE;
    }
    return true;
}

static int count_unknown_lengths(const Computation *self)
{
    int count = 0;
    for (int i = 0; i < self->operands; i++)
        count += has_unknown_length(&self->operand[i]->shape);
    return count;
}

static bool plan(Computation *self, Error *error)
{
    const Request *request = &self->request;
    int unknown_lengths = count_unknown_lengths(self);
    Graph *graph = self->graph = graph_open(&request->rules, self->operand, self->operands, error);
    const Object *value =
        graph ? build_graph(graph, request->syntax, request->argument, request->arguments) : NULL;
    size_t results = (size_t)request->results;
    Node **root = value ? graph_allocate(graph, results * sizeof(Node *)) : NULL;
    if (!root || !(self->last = graph_allocate(graph, results * sizeof(Stage *))))
        return false;
    for (size_t i = 0; i < results; i++) {
        int variable = request->wanted[i].variable;
        if (variable == NO_VARIABLE && !request->syntax->has_value)
            return fail(error, ERROR_USAGE,
                        "the formula ends with an assignment, and has no value");
        variable = variable == NO_VARIABLE ? syntax_variables(request->syntax) : variable;
        if (!(root[i] = built_array(graph, &value[variable])))
            return false;
    }
    int written = graph->nodes;
    if (!(self->planner = planner_open(graph)) || !add_results(self, root))
        return false;
    graph->is_stale = count_unknown_lengths(self) != unknown_lengths;
    return !graph->is_stale && graph_check_pairing(graph, written) &&
           planner_demand(self->planner, &self->demand);
}

Computation *computation_open(const Request *request, Error *error)
{
    Computation *self =
        allocate(sizeof *self + (size_t)request->arguments * sizeof(Source *), error);
    if (!self)
        return NULL;
    self->request = *request;
    self->request.rules.script = &request->syntax->script;
    for (int i = 0; i < request->arguments; i++)
        if (request->argument[i].source)
            self->operand[self->operands++] = request->argument[i].source;
    /* Each turn has settled another stream. */
    while (!plan(self, error)) {
        bool is_stale = self->graph && self->graph->is_stale;
        forget_plan(self);
        if (!is_stale) {
            free(self);
            return NULL;
        }
    }
    return self;
}

const Demand *computation_demand(const Computation *computation)
{
    return &computation->demand;
}

const Result *computation_result(const Computation *computation, int number)
{
    return &computation->last[number]->result;
}

const Fusion *computation_fusion(const Computation *computation)
{
    return computation->planner->stages == 0 ? computation->fusion : NULL;
}

bool computation_run(Computation *computation, Job *job, Sink *const *sink, Error *error)
{
    return planner_run(computation->planner, job, sink, error);
}

Share *computation_share(Computation *computation, const OutputOptions *output, Culprits *culprits,
                         Error *error)
{
    for (int i = 0; i < computation->operands; i++)
        if (!share_check_seekable(computation->operand[i], error))
            return NULL;
    Stage *stage = computation->last[0];
    int stages = computation->planner->stages;
    if (stages == 1)
        return stage->ops->share(stage, output, culprits, error);
    error_set(error, ERROR_USAGE,
              "--shard: the formula takes %d stages, and only one can be cut; -v without --shard "
              "lists them, and each can be a job of its own",
              stages);
    return NULL;
}

const Figure *computation_figure(const Computation *computation, int number)
{
    const FusedStage *stage = (const FusedStage *)computation->last[0];
    return evaluation_figure(stage->evaluation, stage->fusion.root[number]);
}

void computation_close(Computation *computation)
{
    if (computation)
        forget_plan(computation);
    free(computation);
}
