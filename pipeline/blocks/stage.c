#include "pipeline/blocks/stage.h"

#include "core/sizes.h"
#include "formats/views/rewinding_source.h"
#include "pipeline/blocks/streams.h"
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/graph/line_input.h"

#include <stdlib.h>

/* The smallest block may take one part in so many of the memory, and so many times a --chunk. */
enum { BLOCK_SHARE = 32, BLOCK_CHUNKS = 64 };
/* Whole chunks of more bytes would leave too few blocks for the threads. */
#define MOST_DECODED_BYTES (16 * MIB)
/* The chunks under a block's halo must fit in one part in so many of the memory. */
enum { CACHE_SHARE = 4 };
/* Reading an array so many times costs about as much as copying it. */
enum { MOST_READINGS = 4 };

_Static_assert(MAX_BLOCK_INPUTS *MOST_LOAD_OPERANDS + MOST_STORE_OPERANDS <= MAX_SPACE_ARRAYS,
               "the shards must have room for all that is fused");

typedef struct {
    Stage base;
    BlockJob job;
    Plan *plan;
    Fusion load[MAX_BLOCK_INPUTS], store;
} BlockStage;

int64_t block_room(const Graph *graph)
{
    const Settings *settings = graph->rules.settings;
    int64_t memory = memory_on_any_engine(settings);
    return min64(memory / BLOCK_SHARE,
                 settings->chunk_bytes ? settings->chunk_bytes * BLOCK_CHUNKS : INT64_MAX);
}

int64_t block_longest_line(const Graph *graph)
{
    enum { USUAL_ELEMENT_BYTES = 24, SHORTEST = 64 };
    return clamp64(block_room(graph) / USUAL_ELEMENT_BYTES, SHORTEST, MAX_LAUNCH_ELEMENTS / 4);
}

bool block_holds_lines(const Graph *graph, int64_t length, int64_t lines)
{
    enum { LONG_RUN = 128 };
    return length <= block_longest_line(graph) / clamp64(lines, 1, LONG_RUN);
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return job_run(job, ((BlockStage *)stage)->plan, sink, error);
}

/* `reach` is along the axes of the edge's value, or NULL if those are the result's. */
static void add_arrays(Space *space, const Edge *edge, const Shape *shape, const Reach *reach)
{
    for (int i = 0; i < edge->sources; i++) {
        Shape own = source_shape(edge->source[i]);
        int missing = shape->rank - own.rank;
        SpaceArray *array = &space->array[space->arrays++];
        *array = (SpaceArray){
            edge->source[i], {.source_rank = space->shape.rank}, reach ? reach + missing : NULL};
        for (int axis = missing; axis < shape->rank; axis++) {
            int result = reach ? reach[axis].axis : axis;
            bool follows = result != NO_AXIS && own.dim[axis - missing] == shape->dim[axis];
            int along = follows ? space->result.axis[result] : NO_AXIS;
            index_map_add_axis(&array->along, along, along != NO_AXIS);
        }
    }
}

static bool describe(Stage *stage, Space *space, Error *error)
{
    (void)error;
    const BlockJob *job = &((BlockStage *)stage)->job;
    uint32_t whole = block_whole_axes(job) | job->kernel.line_axis;
    IndexMap to_result = {.source_rank = job->shape.rank};
    for (int axis = 0; axis < job->shape.rank; axis++) {
        if (!(whole >> axis & 1) && job->shape.dim[axis] > 1) {
            space_add_axis(space, job->shape.dim[axis]);
            index_map_add_axis(&to_result, axis, 1);
        }
    }
    space->result = index_map_inverse(&to_result);
    for (int i = 0; i < job->inputs; i++)
        add_arrays(space, &job->load[i], &job->input_shape[i], job->kernel.input[i].reach);
    add_arrays(space, &job->store, &job->shape, NULL);
    return true;
}

/* What the sharder leaves of an input. The result's axes of one element are not in its space. */
static Box held_box(const BlockJob *job, int input)
{
    Reach reach[MAX_RANK];
    for (int axis = 0; axis < job->input_shape[input].rank; axis++) {
        reach[axis] = job->kernel.input[input].reach[axis];
        if (reach[axis].axis != NO_AXIS && job->shape.dim[reach[axis].axis] <= 1)
            reach[axis].axis = NO_AXIS;
    }
    return reach_box(reach, &job->region, &job->input_shape[input]);
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    BlockStage *self = (BlockStage *)stage;
    BlockJob *job = &self->job;
    job->region = space_box(&narrowing->box, &narrowing->space->result, &job->shape);
    for (int i = 0; i < job->inputs; i++)
        job->held[i] = held_box(job, i);
    Source *const *window = narrowing->window;
    for (int i = 0; i <= job->inputs; i++) {
        Edge *edge = i < job->inputs ? &job->load[i] : &job->store;
        for (int k = 0; k < edge->sources; k++)
            edge->source[k] = *window++;
    }
    free(self->plan);
    self->plan = block_plan(job, &(Result){0}, &(DType){0}, &stage->demand, error);
    return self->plan != NULL;
}

static void close_stage(Stage *stage)
{
    free(((BlockStage *)stage)->plan);
    free(stage);
}

/* Whether blocks would decode the source's chunks, or open its files, again and again. */
static bool is_worth_copying(const Graph *graph, const Source *source, const Reach *reach, int rank)
{
    if (source->decoding_bytes == 0 && source->least_read == 0)
        return false;
    Shape grain = source_grain(source);
    double own = (double)shape_elements(&grain) * source_element_size(source);
    double along_whole = own;
    double with_halo = own;
    for (int stored = 0; stored < grain.rank; stored++) {
        const Reach *along = &reach[rank - grain.rank + source_stored_axis(source, stored)];
        int64_t extent = source->shape.dim[stored];
        int64_t span = along->axis == NO_AXIS ? extent : min64(reach_span(along, 1), extent);
        double grains = (double)divide_up(span, max64(grain.dim[stored], 1));
        with_halo *= grains;
        along_whole *= along->axis == NO_AXIS ? grains : 1;
    }
    return (along_whole > own &&
            along_whole > (double)min64(MOST_DECODED_BYTES, block_room(graph))) ||
           (with_halo > own &&
            with_halo * CACHE_SHARE > (double)memory_target(graph->rules.settings));
}

/* Whether blocks take long lines along the last axis, too few at a time for the way that the source
 * stores them: across its rows, or many to a chunk. */
static bool mixes_lines(const Graph *graph, const Source *source, const BlockKernel *kernel,
                        const Reach *last)
{
    int axis[MAX_RANK];
    bool is_fixed = kernel->block.rank > 0;
    if (source_fast_axes(source, axis) < 2 || !(is_fixed || last->axis == NO_AXIS))
        return false;
    int stored = source_stored_axis(source, source->shape.rank - 1);
    int64_t length = source->shape.dim[stored];
    int64_t pitch[MAX_RANK];
    source_pitches(source, pitch);
    if (axis[0] != stored && pitch[stored] > MOST_READINGS &&
        !block_holds_lines(graph, length, pitch[stored]))
        return true;
    Shape grain = source_grain(source);
    return is_fixed && source->decoding_bytes > 0 &&
           shape_elements(&grain) > MOST_READINGS * grain.dim[stored];
}

/* The source's axes that blocks take whole. `reach` is along the `rank` that it is broadcast to. */
static uint32_t line_axes(const Source *source, const Reach *reach, int rank)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < source->shape.rank; axis++)
        axes |= (uint32_t)(reach[rank - source->shape.rank + axis].axis == NO_AXIS) << axis;
    return axes;
}

/* Puts temporaries in the place of the sources that are worth copying, and has streams keep
 * their halos. */
static bool copy_sources(Planner *planner, BlockStage *self, int input)
{
    Graph *graph = planner->graph;
    const Reach *reach = self->job.kernel.input[input].reach;
    int rank = self->job.input_shape[input].rank;
    Edge *edge = &self->job.load[input];
    for (int i = 0; i < edge->sources; i++) {
        if (!block_keep_halos(graph, &self->job, input, &edge->source[i]))
            return false;
        const Source *source = edge->source[i];
        if (source_rewinds(source))
            continue;
        uint32_t axes = line_axes(source, reach, rank);
        Shape shape = source_shape(source);
        int64_t at_once = lines_in_tile(graph, source, shape_depth(&shape, axes));
        planner_expect_lines(planner, source, axes);
        bool copies =
            is_worth_copying(graph, source, reach, rank) ||
            (rank > 1 && mixes_lines(graph, source, &self->job.kernel, &reach[rank - 1])) ||
            (axes && lines_are_worth_copying(planner, source, axes, at_once));
        if (copies &&
            !(edge->source[i] = planner_copy_lines(planner, self->load[input].node[i], axes)))
            return false;
    }
    return true;
}

static bool add_load(Planner *planner, BlockStage *self, Node *node, SideType *type)
{
    BlockJob *job = &self->job;
    int input = job->inputs++;
    if (!graph_require_shape(planner->graph, node) || !fuse_load(planner, node, &self->load[input]))
        return false;
    job->load[input] = fusion_edge(&self->load[input], 0);
    job->held[input].size = job->input_shape[input] = node->shape;
    if (!edge_side_type(&job->load[input], job->dtype, job->overflow, type, planner->graph->error))
        return false;
    BlockInput *own = &job->kernel.input[input];
    own->dtype = type->held;
    for (int axis = 0; axis < node->shape.rank; axis++) {
        own->reach[axis] = (Reach){.axis = NO_AXIS};
        own->order[axis] = axis;
    }
    return true;
}

static bool describe_job(Planner *planner, BlockStage *self, Node *node, BlockChooser *choose)
{
    Graph *graph = planner->graph;
    BlockJob *job = &self->job;
    const Node *producer = find_producer(graph, node);
    if (!producer)
        return false;
    job->name = producer->op->name;
    job->is_difference = producer->is_difference;
    job->region.size = job->shape = producer->shape;
    SideType type[MAX_BLOCK_INPUTS] = {0};
    for (int i = 0; i < producer->inputs; i++)
        if (!add_load(planner, self, producer->input[i], &type[i]))
            return false;
    if (!choose(graph, producer, type, job->dtype, &job->kernel))
        return script_point_at(graph->rules.script, producer->column, graph->error);
    for (int i = 0; i < job->inputs; i++)
        if (!copy_sources(planner, self, i))
            return false;
    if (!fuse_store(planner, node, producer, &self->store))
        return false;
    job->store = fusion_edge(&self->store, 1);
    return true;
}

Stage *block_stage_open(Planner *planner, Node *node, const Storing *storing, BlockChooser *choose)
{
    static const CuttingOps CUTTING = {describe, .narrow = narrow};
    static const StageOps OPS = {run, close_stage, .cutting = &CUTTING};
    Error *error = planner->graph->error;
    BlockStage *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    stage->ops = &OPS;
    self->job = (BlockJob){.dtype = storing_dtype(storing, false),
                           .overflow = storing->overflow,
                           .fill = storing->fill,
                           .is_intermediate = storing->is_intermediate};
    if (describe_job(planner, self, node, choose))
        self->plan = block_plan(&self->job, &stage->result, &stage->nominal, &stage->demand, error);
    if (!self->plan) {
        free(self);
        return NULL;
    }
    stage->written_lines = block_whole_axes(&self->job) |
                           (self->job.kernel.block.rank ? self->job.kernel.line_axis : 0);
    return stage;
}
