#include "pipeline/top_k/stage.h"

#include "core/sizes.h"
#include "pipeline/top_k/sieving_plan.h"

#include <stdlib.h>

/* On one core, roughly; it only steers the choice of engine. */
#define SECONDS_PER_ELEMENT 2e-10

/* The heaps may take one part in so many of the memory, even if temporaries have left no room. */
enum { HEAPS_SHARE = 8 };
/* With a greater part of each line, a large heap is slower than a sort. */
enum { LENGTH_OVER_K = 16 };

_Static_assert(sizeof(Candidate) == 2 * sizeof(double), "a Candidate must fill its stand-in");

bool top_k_can_select(const Graph *graph, int64_t k, int64_t length)
{
    int64_t room = memory_target(graph->rules.settings) / HEAPS_SHARE;
    return k <= MOST_SIEVED ||
           (k <= length / LENGTH_OVER_K && heap_size(k) <= room / (int64_t)sizeof(Candidate));
}

/* Of what the sink's lines are made from, which for a shard is not the whole value. */
static Shape searched_shape(const TopKStage *self, const Sink *sink)
{
    Shape shape = self->searched->result.shape;
    for (int axis = 0; axis < shape.rank - 1; axis++)
        shape.dim[axis + (axis >= self->search.axis)] = sink->shape.dim[axis];
    return shape;
}

static bool run_searched(const TopKStage *self, Job *job, SelectingSink *sink, Error *error)
{
    SievingPlan plan;
    int64_t held = heaps_bytes(sink->heaps);
    int64_t written = job->statistics.bytes_written;
    job->memory.used[USE_TEMPORARIES] += held;
    job->wrapper = sieving_plan_init(&plan, sink);
    bool done = self->searched->ops->run(self->searched, job, &sink->base, error);
    job->wrapper = NULL;
    job->memory.used[USE_TEMPORARIES] -= held;
    job->statistics.bytes_written = written;
    return done && (heaps_are_written(sink->heaps) ||
                    fail(error, ERROR_INTERNAL, "top_k was not offered each element once"));
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    const TopKStage *self = (TopKStage *)stage;
    const Search *search = &self->search;
    if (shape_elements(&sink->shape) == 0)
        return true;
    Shape shape = searched_shape(self, sink);
    int64_t room =
        max64(account_room_for_temporaries(&job->memory), job->memory.limit / HEAPS_SHARE);
    Heaps *heaps = heaps_open(sink, shape.dim[search->axis], room, error);
    if (!heaps)
        return false;
    Sieve sieve = sieve_of(self->ranking, search->axis, search->k);
    SelectingSink selecting;
    selecting_sink_init(&selecting, self->searched->result.dtype, &shape, &sieve, heaps);
    bool done = run_searched(self, job, &selecting, error);
    heaps_close(heaps);
    return done;
}

/* `share` is the fraction of the lines that it searches. */
static void set_demand(TopKStage *self, double share)
{
    Demand *demand = &self->base.demand;
    *demand = self->searched->demand;
    demand->host_seconds +=
        share * (double)shape_elements(&self->searched->result.shape) * SECONDS_PER_ELEMENT;
    demand->bytes_written =
        share * (double)shape_elements(&self->base.result.shape) * sizeof(Candidate);
}

static bool describe(Stage *stage, Space *space, Error *error)
{
    TopKStage *self = (TopKStage *)stage;
    if (!self->searched->ops->cutting->describe(self->searched, &self->space, error))
        return false;
    IndexMap to_searched = {.source_rank = stage->result.shape.rank};
    for (int axis = 0; axis < to_searched.source_rank; axis++)
        if (axis != self->search.axis)
            index_map_add_axis(&to_searched, axis, 1);
    index_map_add_axis(&to_searched, NO_AXIS, 0);
    *space = self->space;
    space->result = index_map_compose(&to_searched, &self->space.result);
    return true;
}

static CutEffect effect(const Stage *stage, uint32_t axes)
{
    const TopKStage *self = (const TopKStage *)stage;
    const CuttingOps *ops = self->searched->ops->cutting;
    if (axes & index_map_axes(&self->space.result, 1U << self->search.axis))
        return (CutEffect){.kind = CUT_FORBIDDEN};
    return ops->effect ? ops->effect(self->searched, axes) : (CutEffect){.kind = CUT_INTO_BLOCKS};
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    TopKStage *self = (TopKStage *)stage;
    Narrowing own = *narrowing;
    own.space = &self->space;
    if (!self->searched->ops->cutting->narrow(self->searched, &own, error))
        return false;
    double share = 1;
    for (int axis = 0; axis < own.box.size.rank; axis++)
        share *= (double)own.box.size.dim[axis] / (double)max64(self->space.shape.dim[axis], 1);
    set_demand(self, share);
    return true;
}

static bool take_product(Stage *stage, const Source *operand, Plan *product)
{
    Stage *searched = ((TopKStage *)stage)->searched;
    bool takes =
        searched->ops->take_product && searched->ops->take_product(searched, operand, product);
    stage->demand.holds_half |= searched->demand.holds_half;
    return takes;
}

static void close_stage(Stage *stage)
{
    Stage *searched = ((TopKStage *)stage)->searched;
    if (searched)
        searched->ops->close(searched);
    free(stage);
}

static bool check_real(Graph *graph, const Node *node, DType dtype)
{
    if (!dtype_is_complex(dtype))
        return true;
    graph_fail(graph, ERROR_DATA,
               "complex numbers have no order; take abs(), real() or imag() first");
    return script_point_at(graph->rules.script, node->column, graph->error);
}

Stage *top_k_stage_open(Planner *planner, Node *node, const Storing *storing)
{
    static const CuttingOps CUTTING = {describe, effect, .narrow = narrow};
    static const StageOps OPS = {run, close_stage, &CUTTING, take_product};
    static const StageOps WHOLE_OPS = {run, close_stage, NULL, take_product};
    Graph *graph = planner->graph;
    TopKStage *self = allocate(sizeof *self, graph->error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    Stage *searched = self->searched = planner_open_inner(planner, node->input[0], storing);
    if (!searched || !check_real(graph, node, searched->result.dtype)) {
        close_stage(stage);
        return NULL;
    }
    self->search = *(const Search *)node->parameters;
    self->ranking = ranking_of(searched->result.dtype, self->search.smallest_is_best);
    stage->ops = searched->ops->cutting ? &OPS : &WHOLE_OPS;
    stage->result.dtype = DTYPE_OF_CANDIDATES;
    stage->result.shape = node->shape;
    set_demand(self, 1);
    return stage;
}
