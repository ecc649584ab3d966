#include "pipeline/computation.h"

#include "core/sizes.h"
#include "pipeline/graph/index_check.h"
#include "pipeline/graph/meaning.h"
#include "pipeline/graph/running.h"
#include "pipeline/graph/shared_reductions.h"
#include "pipeline/graph/sharing.h"
#include "pipeline/graph/units_check.h"
#include "pipeline/ops/ops.h"

#include <stdlib.h>
#include <string.h>

struct Computation {
    Request request;
    Graph *graph;
    Planner *planner;
    PlannedOutput *output; /* for each result */
    Stage *last;
    bool has_shared;  /* some results were given one stage */
    bool keeps_apart; /* that was too much for a program */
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

static bool add_outputs(Computation *self)
{
    int results = self->request.results;
    for (int i = 0; i < results; i++) {
        if (self->output[i].result)
            continue;
        PlannedOutput *group[MAX_ROOTS];
        int count = sharing_group(self->graph, &self->output[i],
                                  self->keeps_apart ? 1 : results - i, group);
        self->has_shared |= count > 1;
        if (count == 0 || !(self->last = planner_add_outputs(self->planner, group, count)))
            return false;
    }
    return true;
}

static bool add_results(Computation *self, Node *const *root)
{
    const Request *request = &self->request;
    if (request->goal == GOAL_FUSION)
        return (self->fusion = graph_allocate(self->graph, sizeof *self->fusion)) &&
               fuse(self->planner, root, 1, self->fusion);
    if (request->goal == GOAL_FIGURES)
        return (self->last = planner_add_figures(self->planner, root, request->results)) != NULL;
    for (int i = 0; i < request->results; i++)
        self->output[i] = (PlannedOutput){root[i], request->wanted[i].fill, i, NULL};
    if (!keep_shared_reductions(self->graph, root, request->results) || !add_outputs(self))
        return false;
    for (int i = 0; i < request->results; i++) {
        Result *result = self->output[i].result;
        result->original = self->operands > 0 ? self->operand[0]->metadata : NULL;
        result->is_logical = root[i]->truth == TRUTH_LOGICAL && request->rules.dtype == DTYPE_NONE;
        if (!graph_describe_result(self->graph, root[i], result))
            return false;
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

/* Whether some results are indices and others floats. Only a plan without --dtype shows that. */
static bool mixes_indices_and_floats(const Request *request, Node *const *root,
                                     const int64_t *positions)
{
    Request plain = *request;
    plain.rules.dtype = DTYPE_NONE;
    plain.rules.pairing = NULL;
    Computation *trial = computation_open(&plain, &(Error){0});
    bool has_indices = false;
    bool has_floats = false;
    for (int i = 0; trial && i < request->results; i++) {
        bool is_float = dtype_is_float(computation_result(trial, i)->dtype);
        has_floats |= is_float;
        has_indices |= !is_float && positions[root[i]->number] > 0;
    }
    computation_close(trial);
    return has_indices && has_floats;
}

static bool check_indices(const Computation *self, Node *const *root)
{
    const Request *request = &self->request;
    DType dtype = request->rules.dtype;
    if (dtype == DTYPE_NONE || !request->rules.pairing)
        return true;
    const int64_t *positions = graph_trace_positions(self->graph);
    int64_t most = 0;
    for (int i = 0; positions && i < request->results; i++)
        most = max64(most, positions[root[i]->number]);
    bool may_round = most > 0 && request->goal == GOAL_ARRAYS && request->results > 1 &&
                     !dtype_is_float(dtype_part(dtype));
    return positions && graph_check_positions(self->graph, most) &&
           (!may_round || !mixes_indices_and_floats(request, root, positions) ||
            graph_warn_of_rounded_values(self->graph));
}

/* For each node, whether the digits of a widened value reach it. Indices and bools pass none on. */
static const bool *trace_widening(Graph *graph)
{
    const int64_t *positions = graph_trace_positions(graph);
    bool *is_reached = positions ? graph_allocate(graph, (size_t)graph->nodes) : NULL;
    for (int i = 0; is_reached && i < graph->nodes; i++) {
        const Node *node = graph->node[i];
        const Term *term = node_term(node);
        is_reached[i] =
            term && term->kind == TERM_OPERATION && strcmp(term->op->name, "_widen") == 0;
        for (int k = 0; k < node->inputs; k++)
            is_reached[i] |= is_reached[node->input[k]->number];
        is_reached[i] &= positions[i] == 0 && node->truth == TRUTH_NONE;
    }
    return is_reached;
}

/* If no result gains digits, wider reductions would only slow a search, and change comparisons such
 * as mean(x, axis=0) > 0.1. False, with the graph stale, if it is to be built without them. */
static bool settle_widening(Computation *self, Node *const *root)
{
    if (!self->graph->has_widened)
        return true;
    const bool *is_reached = trace_widening(self->graph);
    for (int i = 0; is_reached && i < self->request.results; i++)
        if (is_reached[root[i]->number])
            return true;
    self->request.rules.widens_reductions = false;
    self->graph->is_stale = is_reached != NULL;
    return false;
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
    if (!root || !(self->output = graph_allocate(graph, results * sizeof(PlannedOutput))))
        return false;
    for (size_t i = 0; i < results; i++) {
        int variable = request->wanted[i].variable;
        /* A task has checked this, but a part's recipe may be damaged. */
        if (variable == NO_VARIABLE && !request->syntax->has_value)
            return fail(error, ERROR_USAGE,
                        "the formula ends with an assignment, and has no value");
        variable = variable == NO_VARIABLE ? syntax_variables(request->syntax) : variable;
        if (!(root[i] = built_array(graph, &value[variable])) ||
            (request->wanted[i].is_netcdf && !(root[i] = graph_put_steps_first(graph, root[i]))))
            return false;
    }
    int written = graph->nodes;
    if (!settle_widening(self, root) || !(self->planner = planner_open(graph)) ||
        !add_results(self, root))
        return false;
    graph->is_stale = count_unknown_lengths(self) != unknown_lengths;
    return !graph->is_stale && graph_check_pairing(graph, written) &&
           graph_check_units(graph, written) && check_indices(self, root) &&
           (request->goal == GOAL_SHARE || planner_demand(self->planner, &self->demand));
}

Computation *computation_open(const Request *request, Error *error)
{
    Computation *self =
        allocate(sizeof *self + (size_t)request->arguments * sizeof(Source *), error);
    if (!self)
        return NULL;
    self->request = *request;
    self->request.rules.script = &request->syntax->script;
    self->request.rules.is_cut = request->goal == GOAL_SHARE;
    for (int i = 0; i < request->arguments; i++)
        if (request->argument[i].source)
            self->operand[self->operands++] = request->argument[i].source;
    /* Each turn has settled another stream or the widening, or parted the results. */
    while (!plan(self, error)) {
        bool is_stale = self->graph && self->graph->is_stale;
        forget_plan(self);
        if (!is_stale && self->has_shared && !self->keeps_apart && error->kind == ERROR_USAGE) {
            self->keeps_apart = true;
            *error = (Error){0};
        } else if (!is_stale) {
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
    return computation->output[number].result;
}

const Fusion *computation_fusion(const Computation *computation)
{
    return computation->planner->stages == 0 ? computation->fusion : NULL;
}

bool computation_run(Computation *computation, Job *job, Sink *const *sink, Error *error)
{
    return planner_run(computation->planner, job, sink, error);
}

Share *computation_share(Computation *computation, const OutputOptions *output, Culprits *culprits)
{
    return share_open(computation->planner, output, &computation->output->fill, culprits);
}

const Figure *computation_figure(const Computation *computation, int number)
{
    const FusedStage *stage = (const FusedStage *)computation->last;
    return evaluation_figure(stage->evaluation, stage->fusion.root[number]);
}

void computation_close(Computation *computation)
{
    if (computation)
        forget_plan(computation);
    free(computation);
}
