/* The space is the array's. A cut along a kept axis gives blocks, and any other gives states. */
#include "pipeline/groups/parts.h"
#include "pipeline/groups/stage.h"

/* `along` leads from the axes of the sources' broadcast to the space's. */
static void add_arrays(Space *space, Source *const *source, int count, const IndexMap *along)
{
    for (int i = 0; i < count; i++) {
        Shape own = source_shape(source[i]);
        int missing = along->rank - own.rank;
        SpaceArray *array = &space->array[space->arrays++];
        *array = (SpaceArray){source[i], {.source_rank = space->shape.rank}, NULL};
        for (int axis = missing; axis < along->rank; axis++) {
            bool follows = along->axis[axis] != NO_AXIS && own.dim[axis - missing] > 1;
            index_map_add_axis(&array->along, follows ? along->axis[axis] : NO_AXIS, follows);
        }
    }
}

/* Maps from the axes of each to the space's, which are the array's with more than one element. */
typedef struct {
    IndexMap array, labels, results;
} Alongs;

static Alongs alongs_of(const GroupJob *job)
{
    Alongs along = {0};
    int axes = 0;
    for (int axis = 0; axis < job->whole.rank; axis++) {
        bool is_cut = job->whole.dim[axis] > 1;
        int own = is_cut ? axes++ : NO_AXIS;
        index_map_add_axis(&along.array, own, is_cut);
        index_map_add_axis(job->reduced >> axis & 1 ? &along.labels : &along.results, own, is_cut);
        if (axis == __builtin_ctz(job->reduced))
            index_map_add_axis(&along.results, NO_AXIS, 0);
    }
    along.array.source_rank = along.labels.source_rank = along.results.source_rank = axes;
    return along;
}

static int store_sources(const GroupStage *self)
{
    return self->stores ? self->store.operands - 1 : 0;
}

static bool describe(Stage *stage, Space *space, Error *error)
{
    const GroupStage *self = (const GroupStage *)stage;
    const GroupJob *job = &self->job;
    if (job->values.sources + job->labels.sources + store_sources(self) > MAX_SPACE_ARRAYS)
        return fail(error, ERROR_USAGE, "--shard: a reduction by groups can use at most %d arrays",
                    MAX_SPACE_ARRAYS);
    Alongs along = alongs_of(job);
    for (int axis = 0; axis < job->whole.rank; axis++)
        if (along.array.axis[axis] != NO_AXIS)
            space_add_axis(space, job->whole.dim[axis]);
    space->result = along.results;
    add_arrays(space, job->values.source, job->values.sources, &along.array);
    add_arrays(space, job->labels.source, job->labels.sources, &along.labels);
    add_arrays(space, self->store.operand + 1, store_sources(self), &along.results);
    return true;
}

static CutEffect effect(const Stage *stage, uint32_t axes)
{
    const GroupStage *self = (const GroupStage *)stage;
    Alongs along = alongs_of(&self->job);
    if (!(axes & index_map_axes(&along.labels, UINT32_MAX)))
        return (CutEffect){.kind = CUT_INTO_BLOCKS};
    const Shape *shape = &stage->result.shape;
    /* The states need an axis for their words. */
    if (shape_elements(shape) == 0 || shape->rank == MAX_RANK)
        return (CutEffect){.kind = CUT_FORBIDDEN};
    return (CutEffect){CUT_INTO_STATES, group_plan_states_bytes(self->plan)};
}

/* The merge does the store. */
static void leave_store(GroupStage *self, Remainder *remainder)
{
    const FormulaJob *store = &self->storing;
    *remainder = (Remainder){
        false,           store->formula,  store->root,          store->dtype,
        store->overflow, store->operands, .stored = UINT32_MAX, .produced = GROUPS_OPERAND};
    for (int i = 1; i < store->operands; i++)
        remainder->operand[i] = store->operand[i];
    self->stores = false;
    self->job.exports = true;
}

static bool narrow(Stage *stage, const Narrowing *narrowing, Error *error)
{
    GroupStage *self = (GroupStage *)stage;
    GroupJob *job = &self->job;
    Alongs along = alongs_of(job);
    Box share = space_box(&narrowing->box, &along.array, &job->whole);
    job->shape = share.size;
    memcpy(job->values.origin, share.start, sizeof share.start);
    Shape labels = group_labels_box(job->reduced, &(Box){.size = job->whole}).size;
    Box own = group_labels_box(job->reduced, &share);
    Runs runs = box_runs(&own, &labels);
    job->known = job->known && runs.count == 1 ? job->known + runs.first : NULL;
    Source *const *window = narrowing->window;
    for (int i = 0; i < job->values.sources; i++)
        job->values.source[i] = *window++;
    for (int i = 0; i < job->labels.sources; i++)
        job->labels.source[i] = *window++;
    if (narrowing->remainder)
        leave_store(self, narrowing->remainder);
    for (int i = 0; i < store_sources(self); i++)
        self->store.operand[1 + i] = *window++;
    /* Only the root's place is used, for messages. */
    self->place[self->storing.root] = group_results_box(job->reduced, &share, 0, job->groups);
    self->storing.place = self->place;
    return group_stage_plan(self, &(Result){0}, &(DType){0}, error);
}

const CuttingOps GROUP_CUTTING = {describe, effect, .narrow = narrow};
