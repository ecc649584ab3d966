#include "pipeline/groups/stage.h"

#include "pipeline/graph/edge_fusion.h"
#include "pipeline/groups/plan.h"

#include <stdlib.h>

_Static_assert(2 * MOST_LOAD_OPERANDS <= MAX_EDGE_SOURCES, "values and weights share an edge");

typedef struct {
    Stage base;
    const Settings *settings;
    GroupJob job;
    GroupPlan *plan;
    Fusion load[GROUPED_WEIGHTS + 1];
} GroupStage;

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    return group_plan_run(((GroupStage *)stage)->plan, job, sink, error);
}

/* `along` leads from the axes of the edge's value, of that shape, to the space's. */
static void add_arrays(Space *space, const Edge *edge, const Shape *shape, const IndexMap *along)
{
    for (int i = 0; i < edge->sources; i++) {
        Shape own = source_shape(edge->source[i]);
        int missing = shape->rank - own.rank;
        SpaceArray *array = &space->array[space->arrays++];
        *array = (SpaceArray){edge->source[i], {.source_rank = space->shape.rank}, NULL};
        for (int axis = missing; axis < shape->rank; axis++) {
            bool follows = along && along->axis[axis] != NO_AXIS && own.dim[axis - missing] > 1;
            index_map_add_axis(&array->along, follows ? along->axis[axis] : NO_AXIS, follows);
        }
    }
}

/* From the array's axes to those of the space, which are the kept ones that can be cut. */
static IndexMap array_along(const GroupJob *job)
{
    IndexMap map = {0};
    for (int axis = 0; axis < job->shape.rank; axis++) {
        bool is_cut = !(job->reduced >> axis & 1) && job->shape.dim[axis] > 1;
        index_map_add_axis(&map, is_cut ? map.source_rank++ : NO_AXIS, is_cut);
    }
    return map;
}

static bool describe(Stage *stage, Space *space, Error *error)
{
    (void)error;
    const GroupJob *job = &((GroupStage *)stage)->job;
    IndexMap along = array_along(job);
    space->result = (IndexMap){.source_rank = along.source_rank};
    for (int axis = 0; axis < job->shape.rank; axis++) {
        if (along.axis[axis] != NO_AXIS)
            space_add_axis(space, job->shape.dim[axis]);
        if (!(job->reduced >> axis & 1) || axis == __builtin_ctz(job->reduced))
            index_map_add_axis(&space->result, along.axis[axis], along.step[axis]);
    }
    Shape labels = group_labels_box(job, &(Box){.size = job->shape}).size;
    add_arrays(space, &job->values, &job->shape, &along);
    add_arrays(space, &job->labels, &labels, NULL);
    return true;
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    GroupStage *self = (GroupStage *)stage;
    GroupJob *job = &self->job;
    IndexMap along = array_along(job);
    Box share = space_box(&narrowing->box, &along, &job->shape);
    job->shape = share.size;
    memcpy(job->values.origin, share.start, sizeof share.start);
    for (int i = 0; i < job->values.sources; i++)
        job->values.source[i] = narrowing->window[i];
    free(self->plan);
    self->plan =
        group_plan_open(job, self->settings, &(Result){0}, &(DType){0}, &stage->demand, error);
    return self->plan != NULL;
}

static void close_stage(Stage *stage)
{
    free(((GroupStage *)stage)->plan);
    free(stage);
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

Stage *group_stage_open(Planner *planner, Node *node, const Storing *storing, const GroupJob *job)
{
    static const CuttingOps CUTTING = {describe, .narrow = narrow};
    static const StageOps OPS = {run, close_stage, .cutting = &CUTTING};
    Graph *graph = planner->graph;
    GroupStage *self = allocate(sizeof *self, graph->error);
    if (!self)
        return NULL;
    Stage *stage = &self->base;
    stage->ops = &OPS;
    stage->finishes_on_host = true;
    self->settings = graph->rules.settings;
    self->job = *job;
    self->job.dtype = storing_dtype(storing, false);
    self->job.overflow = storing->overflow;
    if (fuse_inputs(planner, self, node))
        self->plan = group_plan_open(&self->job, self->settings, &stage->result, &stage->nominal,
                                     &stage->demand, graph->error);
    if (self->plan)
        return stage;
    free(self);
    return NULL;
}
