/* Quantiles of lines that are too long for blocks: a few passes for each band of them. */
#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/graph/line_input.h"
#include "pipeline/order/counting_plan.h"
#include "pipeline/order/order.h"
#include "pipeline/pass/code.h"

#include <stdlib.h>

/* Most searches take so many passes, which is all that progress and `auto` go by. */
enum { USUAL_PASSES = 2 };

typedef struct {
    Stage base;
    const Node *node;
    QuantileTypes types;
    Fusion fusion;
    CountingPlan plan;
} PassesStage;

/* The input's shape, with the groups along the first folded axis and one element along the rest. */
static Shape lines_of(const PassesStage *self)
{
    const QuantileQuery *query = self->node->parameters;
    Shape lines = shape_collapsed(&self->node->input[0]->shape, query->folded);
    lines.dim[__builtin_ctz(query->folded)] = query->groups;
    return lines;
}

static Box result_box(const PassesStage *self, const Box *lines)
{
    const QuantileQuery *query = self->node->parameters;
    Box box = {.size = self->node->shape};
    for (int axis = 0, own = query->has_fractions_axis; axis < lines->size.rank; axis++) {
        bool has_groups = query->label && axis == __builtin_ctz(query->folded);
        if (query->folded >> axis & 1 && !query->keepdims && !has_groups)
            continue;
        box.start[own] = lines->start[axis];
        box.size.dim[own++] = lines->size.dim[axis];
    }
    return box;
}

/* Leaves the band only the part of the groups' axis where its labels occur, so that labels in
 * order are read once by all bands together. It keeps one index in any case. */
static void trim_band(CountingPlan *plan, int axis)
{
    int64_t first = 0;
    int64_t last = shape_elements(&plan->line) - 1;
    int64_t pitch = (last + 1) / plan->line.dim[axis];
    while (first < last && !counting_plan_wants(plan, plan->label[first]))
        first++;
    while (last > first && !counting_plan_wants(plan, plan->label[last]))
        last--;
    plan->band.start[axis] = first / pitch;
    plan->band.size.dim[axis] = last / pitch - first / pitch + 1;
}

static void aim_at(CountingPlan *plan, const Box *lines)
{
    int group_axis = __builtin_ctz(plan->folded);
    plan->first_group = lines->start[group_axis];
    plan->groups = lines->size.dim[group_axis];
    plan->band = *lines;
    for (int axis = 0; axis < lines->size.rank; axis++) {
        if (plan->folded >> axis & 1) {
            plan->band.start[axis] = 0;
            plan->band.size.dim[axis] = plan->line.dim[axis];
        }
    }
    if (plan->label)
        trim_band(plan, group_axis);
}

/* Each pass takes a share of the progress that is left until `end`. */
static bool run_passes(CountingPlan *plan, Job *job, double end, Error *error)
{
    while (radix_search_needs_pass(plan->search)) {
        job->progress_after = job->progress_before + (end - job->progress_before) / USUAL_PASSES;
        if (!radix_search_begin_pass(plan->search, error) ||
            !job_run(job, &plan->base, NULL, error))
            return false;
        if (!radix_search_end_pass(plan->search))
            return fail(error, ERROR_DATA, "%s: changed between two passes over it",
                        plan->load.source[0]->label);
        job->progress_before = job->progress_after;
    }
    job->progress_before = job->progress_after = end;
    return true;
}

static bool write_results(const PassesStage *self, const Box *lines, Sink *sink, Error *error)
{
    Box box = result_box(self, lines);
    void *results = allocate((size_t)(shape_elements(&box.size) * dtype_size(sink->dtype)), error);
    if (results)
        radix_search_store(self->plan.search, results);
    bool done = results && sink_write(sink, &(WriteRequest){.box = &box, .data = results}, error);
    free(results);
    return done;
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    PassesStage *self = (PassesStage *)stage;
    CountingPlan *plan = &self->plan;
    if (shape_elements(&self->node->shape) == 0)
        return true;
    const Quantiles *quantiles = &self->types.quantiles;
    int threads = job->settings.threads;
    int64_t length = shape_elements(&plan->line);
    int64_t room = job->memory.used[USE_STATES] = account_unheld(&job->memory) / STATES_SHARE;
    int64_t capacity = radix_search_capacity(quantiles, length, threads, room);
    Shape all = lines_of(self);
    Shape band = choose_tile(&all, &(TileConstraints){capacity, capacity, .in_order = true});
    double share = (job->progress_after - job->progress_before) / (double)tile_count(&all, &band);
    TileWalk bands = tile_walk(&(Box){.size = all}, &band);
    bool done = true;
    for (Box lines; done && tile_walk_next(&bands, &lines);) {
        aim_at(plan, &lines);
        plan->search =
            radix_search_open(quantiles, shape_elements(&lines.size), length, threads, room, error);
        done = plan->search && run_passes(plan, job, job->progress_before + share, error) &&
               write_results(self, &lines, sink, error);
        radix_search_close(plan->search);
    }
    job->memory.used[USE_STATES] = 0;
    return done;
}

static void close_stage(Stage *stage)
{
    free(stage);
}

/* Copies the sources that too many bands would read. */
static bool copy_sources(Planner *planner, PassesStage *self)
{
    const Rules *rules = &planner->graph->rules;
    CountingPlan *plan = &self->plan;
    /* Shards must agree, whatever threads each has. */
    int threads = rules->is_cut ? 1 : job_threads(rules->settings);
    int64_t band = radix_search_capacity(&self->types.quantiles, shape_elements(&plan->line),
                                         threads, memory_target(rules->settings) / STATES_SHARE);
    for (int i = 0; !plan->label && i < plan->load.sources; i++) {
        Source **source = &plan->load.source[i];
        uint32_t axes = plan->folded >> (plan->line.rank - (*source)->shape.rank);
        planner_expect_lines(planner, *source, axes);
        if (lines_are_worth_copying(planner, *source, axes, band / USUAL_PASSES) &&
            !(*source = planner_copy_lines(planner, self->fusion.node[i], axes)))
            return false;
    }
    return true;
}

static bool build_plan(Planner *planner, PassesStage *self, const Storing *storing)
{
    Graph *graph = planner->graph;
    const QuantileQuery *query = self->node->parameters;
    Node *input = self->node->input[0];
    CountingPlan *plan = &self->plan;
    if (!fuse_load(planner, input, &self->fusion))
        return false;
    plan->load = fusion_edge(&self->fusion, 0);
    if (!edge_spool(&plan->load, graph->error))
        return false;
    SideType type;
    DType wanted = storing_dtype(storing, false);
    if (!edge_side_type(&plan->load, wanted, storing->overflow, &type, graph->error))
        return false;
    if (!quantile_types(self->node, &type, wanted, &self->types, graph->error))
        return script_point_at(graph->rules.script, self->node->column, graph->error);
    Expression expression = expression_begin(&plan->program, wanted, storing->overflow);
    plan->folded = query->folded;
    plan->line = shape_collapsed(&input->shape, ~query->folded);
    plan->label = query->label;
    if (!copy_sources(planner, self))
        return false;
    counting_plan_init(plan);
    return edge_load(&plan->load, &expression, self->types.input, graph->error);
}

static Demand demand_of(const PassesStage *self)
{
    const Plan *plan = &self->plan.base;
    double elements = (double)shape_elements(&self->node->input[0]->shape);
    Demand demand = {.passes = USUAL_PASSES,
                     .host_seconds =
                         USUAL_PASSES * elements * host_seconds_per_element(&self->plan.program),
                     .source = plan->source,
                     .sources = plan->sources,
                     .launches[LAUNCH_ROUTINE] = 1};
    for (int i = 0; i < plan->sources; i++)
        demand.bytes_read += USUAL_PASSES * (double)shape_elements(&plan->source[i]->shape) *
                             source_element_size(plan->source[i]);
    work_add_needs(&plan->work, &demand.needs);
    return demand;
}

Stage *quantile_passes_stage(Planner *planner, Node *node, const Storing *storing)
{
    static const StageOps OPS = {.run = run, .close = close_stage};
    PassesStage *self = allocate(sizeof *self, planner->graph->error);
    if (!self)
        return NULL;
    self->node = node;
    if (!build_plan(planner, self, storing)) {
        free(self);
        return NULL;
    }
    self->base = (Stage){&OPS,
                         {.dtype = self->types.output, .shape = node->shape},

                         .demand = demand_of(self)};
    return &self->base;
}
