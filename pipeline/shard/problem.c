#include "pipeline/shard/problem.h"

/* The stages that every shard runs whole may be one part in so many of the job. */
enum { REPEATED_SHARE = 4 };

static const Stage *last_stage(const Tracing *tracing)
{
    return tracing->planner->stage[tracing->stages - 1].stage;
}

static CutEffect effect(const void *context, uint32_t axes)
{
    const Stage *stage = context;
    const CuttingOps *ops = stage->ops->cutting;
    return ops->effect ? ops->effect(stage, axes) : (CutEffect){.kind = CUT_INTO_BLOCKS};
}

static CutWork work_of(const TracedStage *traced)
{
    double bytes = traced->space.point_bytes;
    for (int axis = 0; axis < traced->space.shape.rank; axis++)
        bytes *= (double)traced->space.shape.dim[axis];
    return (CutWork){bytes, index_map_axes(&traced->along, UINT32_MAX)};
}

bool problem_pose(CutProblem *problem, const Tracing *tracing)
{
    size_t arrays = 0;
    for (int i = 0; i < tracing->stages; i++)
        arrays += (size_t)tracing->stage[i].space.arrays;
    Graph *graph = tracing->planner->graph;
    SpaceArray *array = graph_allocate(graph, arrays * sizeof *array);
    CutWork *work = array ? graph_allocate(graph, (size_t)tracing->stages * sizeof *work) : NULL;
    if (!work)
        return false;
    const Space *space = tracing_space(tracing);
    const Stage *last = last_stage(tracing);
    *problem = (CutProblem){
        space->shape,     0,   array, tracing->stages, work, &last->result, space->result,
        .effect = effect, last};
    for (int i = tracing->stages - 1; i >= 0; i--) {
        const TracedStage *traced = &tracing->stage[i];
        work[i] = work_of(traced);
        for (const SpaceArray *own = traced->space.array;
             own < traced->space.array + traced->space.arrays; own++)
            array[problem->arrays++] =
                (SpaceArray){own->source, index_map_compose(&own->along, &traced->along), NULL};
    }
    return true;
}

static double bytes_of(const Shape *shape, DType dtype)
{
    return (double)shape_elements(shape) * dtype_size(dtype);
}

static double cost_of(const Tracing *tracing, int number)
{
    const Result *result = &tracing->planner->stage[number].stage->result;
    const Space *space = &tracing->stage[number].space;
    double bytes = work_of(&tracing->stage[number]).bytes + bytes_of(&result->shape, result->dtype);
    for (int i = 0; i < space->arrays; i++)
        bytes += bytes_of(&space->array[i].source->shape, space->array[i].source->dtype);
    return bytes;
}

/* Why an axis is not worth cutting. */
typedef struct {
    Culprits culprits;
    const PlannedStage *repeated; /* the dearest of the stages that every shard would run whole */
} Obstacle;

static const PlannedStage *find_repeated(const Tracing *tracing, int axis)
{
    double total = 0;
    double repeated = 0;
    double most = 0;
    const PlannedStage *dearest = NULL;
    for (int i = 0; i < tracing->stages; i++) {
        double cost = cost_of(tracing, i);
        total += cost;
        if (work_of(&tracing->stage[i]).axes >> axis & 1)
            continue;
        repeated += cost;
        dearest = cost > most ? &tracing->planner->stage[i] : dearest;
        most = fmax(most, cost);
    }
    return repeated > total / REPEATED_SHARE ? dearest : NULL;
}

static bool is_found(const Obstacle *obstacle)
{
    return obstacle->culprits.count > 0 || obstacle->repeated;
}

/* Gives the obstacle of the first axis that has one, and returns whether any axis has none. */
static bool survey(const CutProblem *problem, const Tracing *tracing, bool within_chunks,
                   Obstacle *first)
{
    const Stage *stage = last_stage(tracing);
    for (int axis = 0; axis < problem->space.rank; axis++) {
        if (problem->space.dim[axis] <= 1 || (!within_chunks && !cut_is_possible(problem, axis)))
            continue;
        Obstacle own = {0};
        bool is_forbidden = effect(stage, 1U << axis).kind == CUT_FORBIDDEN;
        if (!is_forbidden && !(own.repeated = find_repeated(tracing, axis)))
            return true;
        if (is_forbidden && stage->ops->cutting->blame)
            stage->ops->cutting->blame(stage, 1U << axis, &own.culprits);
        *first = is_found(first) ? *first : own;
    }
    return false;
}

bool problem_check(const CutProblem *problem, const Tracing *tracing, Culprits *culprits,
                   Error *error)
{
    /* If the chunks leave nowhere to cut, the formula may still be at fault. */
    Obstacle obstacle = {0};
    if (survey(problem, tracing, false, &obstacle) ||
        (!is_found(&obstacle) && survey(problem, tracing, true, &obstacle)) || !is_found(&obstacle))
        return true;
    *culprits = obstacle.culprits;
    if (!obstacle.repeated)
        return fail(error, ERROR_USAGE, "--shard: the formula needs a second pass over its data");
    error_set(error, ERROR_USAGE,
              "--shard: every shard would have to compute all of this; compute it in a job of its "
              "own, and give its result as an operand");
    return script_point_at(tracing->planner->graph->rules.script, obstacle.repeated->column, error);
}
