#include "pipeline/shard/tracing.h"

#include "formats/views/view_source.h"

#include <stdlib.h>

/* One that cannot be cut has no axes, and needs all of its sources. */
static bool describe(Stage *stage, TracedStage *traced, Error *error)
{
    const CuttingOps *ops = stage->ops->cutting;
    Space *space = &traced->space;
    if (!ops) {
        space->result = index_map_broadcast(&(Shape){0}, false, stage->result.shape.rank);
        for (; space->arrays < stage->demand.sources; space->arrays++) {
            Source *source = stage->demand.source[space->arrays];
            space->array[space->arrays] = (SpaceArray){
                source, index_map_broadcast(&(Shape){0}, false, source->shape.rank), NULL};
        }
        return true;
    }
    if (!ops->describe(stage, space, error))
        return false;
    for (int axis = 0; axis < space->shape.rank; axis++)
        if (!ops->effect || ops->effect(stage, 1U << axis).kind == CUT_INTO_BLOCKS)
            traced->parallel |= 1U << axis;
    return true;
}

const Space *tracing_space(const Tracing *tracing)
{
    return &tracing->stage[tracing->stages - 1].space;
}

/* The box of a stage's space that gives what is expected of its temporary. */
static Box box_for(const TracedStage *traced, const Temporary *temporary)
{
    Box box = {.size = traced->space.shape};
    Box expected = temporary_expected(temporary);
    for (int own = 0; own < expected.size.rank; own++) {
        int axis = traced->space.result.axis[own];
        if (axis != NO_AXIS && traced->parallel >> axis & 1) {
            box.start[axis] = expected.start[own];
            box.size.dim[axis] = expected.size.dim[own];
        }
    }
    return box;
}

static void forget_expectations(const Tracing *self)
{
    for (int i = 0; i < self->stages - 1; i++)
        temporary_expect_nothing(self->planner->stage[i].temporary);
}

/* Sets every stage's box. A stage's readers all come after it. */
static void trace(Tracing *self, const Box *last)
{
    self->stage[self->stages - 1].box = *last;
    for (int i = self->stages - 1; i > 0; i--) {
        const TracedStage *reader = &self->stage[i];
        for (int k = 0; k < reader->space.arrays; k++) {
            Box needed = space_array_box(&reader->box, &reader->space.array[k]);
            source_expect(reader->space.array[k].source, &needed);
        }
        self->stage[i - 1].box =
            box_for(&self->stage[i - 1], self->planner->stage[i - 1].temporary);
    }
}

/* Pairs each stage's axis that one step along the job's `axis` needs at most half of. */
static void probe(Tracing *self, int axis)
{
    Box step = {.size = tracing_space(self)->shape};
    step.size.dim[axis] = 1;
    forget_expectations(self);
    trace(self, &step);
    for (TracedStage *traced = self->stage; traced < self->stage + self->stages - 1; traced++) {
        const Shape *shape = &traced->space.shape;
        int own = 0;
        while (own < shape->rank && (traced->along.axis[own] != NO_AXIS || shape->dim[own] < 2 ||
                                     traced->box.size.dim[own] > shape->dim[own] / 2))
            own++;
        if (own < shape->rank) {
            traced->along.axis[own] = axis;
            traced->along.step[own] = 1;
        }
    }
}

Tracing *tracing_open(Planner *planner, Error *error)
{
    Tracing *self = allocate(sizeof *self + (size_t)planner->stages * sizeof(TracedStage), error);
    if (!self)
        return NULL;
    *self = (Tracing){planner, planner->stages};
    for (int i = 0; i < self->stages; i++) {
        if (!describe(planner->stage[i].stage, &self->stage[i], error)) {
            free(self);
            return NULL;
        }
    }
    tracing_end_after(self, planner->stages);
    return self;
}

void tracing_end_after(Tracing *self, int stages)
{
    self->stages = stages;
    const Shape *job = &tracing_space(self)->shape;
    for (TracedStage *traced = self->stage; traced < self->stage + self->stages; traced++) {
        traced->along = (IndexMap){.source_rank = job->rank};
        while (traced->along.rank < traced->space.shape.rank)
            index_map_add_axis(&traced->along, NO_AXIS, 0);
    }
    self->stage[self->stages - 1].along = index_map_identity(job->rank);
    for (int axis = 0; axis < job->rank; axis++)
        if (job->dim[axis] > 1)
            probe(self, axis);
}

/* One array that is used twice stays one if the same is needed of it. */
static Source *window_on(const Tracing *self, const Narrowing *narrowing, int number)
{
    const SpaceArray *array = narrowing->space->array;
    Source *source = array[number].source;
    Box box = space_array_box(&narrowing->box, &array[number]);
    if (box_equal(&box, &(Box){.size = source_shape(source)}))
        return source;
    for (int earlier = 0; earlier < number; earlier++) {
        Box other = space_array_box(&narrowing->box, &array[earlier]);
        if (array[earlier].source == source && box_equal(&box, &other))
            return narrowing->window[earlier];
    }
    ViewSource *view = graph_allocate(self->planner->graph, sizeof *view);
    if (!view)
        return NULL;
    PlannedStage *producer = planner_producer(self->planner, source);
    if (producer)
        producer->operand = &view->base;
    return view_source_of_box(view, source, &box);
}

static bool narrow_stage(const Tracing *self, int number, Narrowing *narrowing, Error *error)
{
    Stage *stage = self->planner->stage[number].stage;
    narrowing->space = &self->stage[number].space;
    for (int i = 0; i < narrowing->space->arrays; i++)
        if (!(narrowing->window[i] = window_on(self, narrowing, i)))
            return false;
    return stage->ops->cutting->narrow(stage, narrowing, error);
}

static void expect_stored(const Tracing *self, const Remainder *remainder)
{
    for (int i = 0; i < remainder->operands; i++) {
        Source *source = remainder->operand[i];
        if (!source || !(remainder->stored >> i & 1))
            continue;
        source_expect(source, &(Box){.size = source_shape(source)});
        PlannedStage *producer = planner_producer(self->planner, source);
        if (producer)
            producer->readers++;
    }
}

bool tracing_narrow(Tracing *tracing, Narrowing *narrowing, bool stores_operands, Error *error)
{
    int last = tracing->stages - 1;
    if (!narrow_stage(tracing, last, narrowing, error))
        return false;
    forget_expectations(tracing);
    if (stores_operands)
        expect_stored(tracing, narrowing->remainder);
    trace(tracing, &narrowing->box);
    for (int i = 0; i < last; i++) {
        const TracedStage *traced = &tracing->stage[i];
        if (shape_equal(&traced->box.size, &traced->space.shape))
            continue;
        Temporary *temporary = tracing->planner->stage[i].temporary;
        Box held = space_box(&traced->box, &traced->space.result, &temporary->source.shape);
        temporary_narrow(temporary, &held);
        if (!narrow_stage(tracing, i, &(Narrowing){.box = traced->box}, error))
            return false;
    }
    return true;
}
