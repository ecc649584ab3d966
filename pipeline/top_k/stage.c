#include "pipeline/top_k/stage.h"

#include "core/sizes.h"
#include "pipeline/graph/line_input.h"
#include "pipeline/top_k/sieving_plan.h"

#include <inttypes.h>
#include <stdio.h>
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

/* The contract of gemm_search_open, for whatever is searched. */
static bool open_search(const TopKStage *self, Searching searching, Plan **plan, Error *error)
{
    const Plan *product = self->searched->product;
    *plan = NULL;
    return !product || self->search.k > MOST_SIEVED ||
           gemm_search_open(plan, product, &self->search, searching, error);
}

static bool run_searched(const TopKStage *self, Job *job, SelectingSink *sink, Error *error)
{
    SievingPlan plan;
    Plan *search;
    if (!open_search(self, job->engine->searching, &search, error))
        return false;
    int64_t held = heaps_bytes(sink->heaps);
    int64_t written = job->statistics.bytes_written;
    job->memory.used[USE_TEMPORARIES] += held;
    job->wrapper = sieving_plan_init(&plan, sink, search);
    bool done = self->searched->ops->run(self->searched, job, &sink->base, error);
    job->wrapper = NULL;
    free(search);
    job->memory.used[USE_TEMPORARIES] -= held;
    job->statistics.bytes_written = written;
    return done && (heaps_are_written(sink->heaps) ||
                    fail(error, ERROR_INTERNAL, "top_k was not offered each element once"));
}

static bool select_best(const TopKStage *self, Job *job, Sink *sink, Error *error)
{
    const Search *search = &self->search;
    const Shape *shape = &self->share.size;
    if (shape_elements(&sink->shape) == 0)
        return true;
    int64_t room =
        max64(account_room_for_temporaries(&job->memory), job->memory.limit / HEAPS_SHARE);
    Heaps *heaps =
        heaps_open(sink, shape->dim[search->axis], self->share.start[search->axis], room, error);
    if (!heaps)
        return false;
    Sieve sieve = sieve_of(self->ranking, search->axis, search->k);
    SelectingSink selecting;
    selecting_sink_init(&selecting, self->searched->result.dtype, shape, &sieve, heaps);
    bool done = run_searched(self, job, &selecting, error);
    heaps_close(heaps);
    return done;
}

PartArray top_k_part_array(DType dtype, bool smallest_is_best, int64_t whole_length,
                           const Box *place, int64_t length)
{
    int64_t lines = shape_elements(&place->size) / place->size.dim[place->size.rank - 1];
    PartArray array = {BEST_ARRAY, .word = DTYPE_UINT64, .words = sizeof(Candidate) / sizeof(u64),
                       .place = *place, .covered = (uint64_t)lines * (uint64_t)length};
    snprintf(array.meaning, sizeof array.meaning, "%s %s of %" PRId64,
             smallest_is_best ? "smallest" : "largest", dtype_name(dtype), whole_length);
    return array;
}

/* Of the stage's result, for its share. */
static Box own_lines(const TopKStage *self)
{
    Box box = {.size = self->base.result.shape};
    for (int axis = 0; axis < box.size.rank - 1; axis++) {
        int own = axis + (axis >= self->search.axis);
        box.start[axis] = self->share.start[own];
        box.size.dim[axis] = self->share.size.dim[own];
    }
    return box;
}

static bool store_in_part(const TopKStage *self, Job *job, Sink *part, Error *error)
{
    const Result *searched = &self->searched->result;
    int axis = self->search.axis;
    Box place = own_lines(self);
    PartArray array =
        top_k_part_array(searched->dtype, self->search.smallest_is_best, searched->shape.dim[axis],
                         &place, self->share.size.dim[axis]);
    Sink *best = part_add_array(part, &array, NULL, error);
    bool done = best && select_best(self, job, best, error) && sink_commit(best, error);
    sink_close(best);
    array =
        (PartArray){BEST_OUTLINE, .word = searched->dtype, .place.size = self->base.result.shape};
    Sink *outline = done ? part_add_array(part, &array, NULL, error) : NULL;
    done = outline && sink_commit(outline, error);
    sink_close(outline);
    return done;
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    const TopKStage *self = (TopKStage *)stage;
    return (self->is_in_part ? store_in_part : select_best)(self, job, sink, error);
}

static bool set_demand(TopKStage *self, Error *error)
{
    Demand *demand = &self->base.demand;
    *demand = self->searched->demand;
    demand->host_seconds += (double)shape_elements(&self->share.size) * SECONDS_PER_ELEMENT;
    Box lines = own_lines(self);
    demand->bytes_written = (double)shape_elements(&lines.size) * sizeof(Candidate);
    Plan *search;
    if (!open_search(self, SEARCHES_WHERE_FASTER, &search, error))
        return false;
    if (search) {
        demand->search_seconds = demand->host_seconds;
        demand->launches[LAUNCH_PRODUCT] = 0;
        demand->launches[LAUNCH_ROUTINE] = 1;
    }
    free(search);
    return true;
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
    if (ops->effect && ops->effect(self->searched, axes).kind != CUT_INTO_BLOCKS)
        return (CutEffect){.kind = CUT_FORBIDDEN};
    if (!(axes & index_map_axes(&self->space.result, 1U << self->search.axis)))
        return (CutEffect){.kind = CUT_INTO_BLOCKS};
    return (CutEffect){CUT_INTO_STATES,
                       (double)shape_elements(&stage->result.shape) * sizeof(Candidate)};
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    TopKStage *self = (TopKStage *)stage;
    Narrowing own = *narrowing;
    own.space = &self->space;
    own.remainder = NULL;
    self->share = space_box(&own.box, &self->space.result, &self->searched->result.shape);
    self->is_in_part = narrowing->remainder != NULL;
    return self->searched->ops->cutting->narrow(self->searched, &own, error) &&
           set_demand(self, error);
}

static const CuttingOps CUTTING = {describe, effect, .narrow = narrow};

bool top_k_stage_can_share(const Stage *stage)
{
    return stage->ops->cutting == &CUTTING && shape_elements(&stage->result.shape) > 0 &&
           stage->result.shape.rank < MAX_RANK &&
           ((const TopKStage *)stage)->search.k <= MOST_SHARED_K;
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

/* Whether the boxes that suit the heaps would decode some source's chunks again and again. */
static bool cuts_chunks(Planner *planner, const Stage *searched, int axis)
{
    const Shape *shape = &searched->result.shape;
    Shape box = selecting_sink_boxes(shape, axis);
    bool cuts = false;
    for (int i = 0; box.rank && !searched->product && i < searched->demand.sources; i++) {
        const Source *source = searched->demand.source[i];
        Shape own = source_shape(source);
        int64_t at_once = lines_in_tile(planner->graph, source, box.dim[axis]);
        cuts |= source->decoding_bytes > 0 && shape_equal(&own, shape) &&
                lines_are_worth_copying(planner, source, 1U << axis, at_once);
    }
    return cuts;
}

static Stage *open_searched(Planner *planner, Node *node, int axis, const Storing *storing)
{
    Stage *searched = planner_open_inner(planner, node, storing);
    if (!searched || !cuts_chunks(planner, searched, axis))
        return searched;
    searched->ops->close(searched);
    Node *copy = graph_copy(planner->graph, node);
    return copy && planner_input(planner, copy) ? planner_open_inner(planner, copy, storing) : NULL;
}

Stage *top_k_stage_open(Planner *planner, Node *node, const Storing *storing)
{
    static const StageOps OPS = {run, close_stage, &CUTTING, take_product};
    static const StageOps WHOLE_OPS = {run, close_stage, NULL, take_product};
    Graph *graph = planner->graph;
    TopKStage *self = allocate(sizeof *self, graph->error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    self->search = *(const Search *)node->parameters;
    Stage *searched = self->searched =
        open_searched(planner, node->input[0], self->search.axis, storing);
    if (!searched || !check_real(graph, node, searched->result.dtype)) {
        close_stage(stage);
        return NULL;
    }
    self->ranking = ranking_of(searched->result.dtype, self->search.smallest_is_best);
    stage->ops = searched->ops->cutting ? &OPS : &WHOLE_OPS;
    stage->result.dtype = DTYPE_OF_CANDIDATES;
    stage->result.shape = node->shape;
    self->share.size = searched->result.shape;
    if (set_demand(self, graph->error))
        return stage;
    close_stage(stage);
    return NULL;
}
