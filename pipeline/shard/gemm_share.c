#include "pipeline/shard/gemm_share.h"

#include "pipeline/gemm/layout.h"
#include "pipeline/gemm/sums.h"
#include "pipeline/shard/product_sums.h"
#include "pipeline/shard/recipe.h"

#include <stdlib.h>

/* The job's axes are those of the stack, and then these. */
enum { ROWS, COLUMNS, DEPTH, MATRIX_AXES };

/* So many multiply-adds take about as long as moving a byte. */
enum { TERMS_PER_BYTE = 64 };

typedef struct {
    Share base;
    GemmJob whole_job;
    GemmLayout layout;
    GemmSums sums;
    Alignment side_along[2];
    bool is_first;
    Plan *plan;
    Text recipe;
} GemmShare;

/* Where the axes of an array lie, given the job's axis for each of the last two of its map. */
static Alignment align(const IndexMap *map, const Shape *stored, bool reversed, int second_last,
                       int last)
{
    Alignment along;
    for (int own = 0; own < MAX_RANK; own++)
        along.axis[own] = UNCUT;
    int stack = map->rank - 2;
    for (int axis = 0; axis < map->rank; axis++) {
        int own = map->axis[axis];
        if (own != NO_AXIS && stored->dim[own] > 1)
            along.axis[reversed ? stored->rank - 1 - own : own] =
                axis < stack ? axis : stack + (axis == stack ? second_last : last);
    }
    return along;
}

/* Adds an edge's sources to the problem, and returns the alignment of its value. */
static Alignment add_edge(CutProblem *problem, const MappedEdge *mapped, int second_last, int last)
{
    for (int i = 0; i < mapped->edge.sources; i++) {
        const Source *source = mapped->edge.source[i];
        problem->along[problem->arrays] =
            align(&mapped->source_map[i], &source->shape, source->reversed, second_last, last);
        problem->source[problem->arrays++] = source;
    }
    return align(&mapped->map, &mapped->shape, false, second_last, last);
}

static CutEffect effect(const void *context, uint64_t axes)
{
    const GemmShare *self = context;
    const CutProblem *problem = &self->base.problem;
    for (int axis = 0; axis < problem->axes; axis++)
        if (axes >> axis & 1 && problem->extent[axis] <= 1)
            return (CutEffect){.kind = CUT_FORBIDDEN};
    if (!(axes >> (self->layout.stack.rank + DEPTH) & 1))
        return (CutEffect){.kind = CUT_INTO_BLOCKS};
    /* A merge would round the sums before it used them. */
    if (gemm_keeps_integers(&self->whole_job, self->sums))
        return (CutEffect){.kind = CUT_FORBIDDEN};
    int size = kind_size(accumulator_kind(self->sums.kind, self->sums.dtype));
    return (CutEffect){CUT_INTO_STATES, (double)shape_elements(&self->layout.store.shape) * size};
}

static void pose_problem(GemmShare *self)
{
    CutProblem *problem = &self->base.problem;
    const GemmLayout *layout = &self->layout;
    int stack = layout->stack.rank;
    memcpy(problem->extent, layout->stack.dim, (size_t)stack * sizeof problem->extent[0]);
    problem->extent[stack + ROWS] = layout->rows;
    problem->extent[stack + COLUMNS] = layout->columns;
    problem->extent[stack + DEPTH] = layout->depth;
    problem->axes = stack + MATRIX_AXES;
    const GemmSide *sides[] = {[ROWS] = &layout->left, [COLUMNS] = &layout->right};
    for (int lines = ROWS; lines <= COLUMNS; lines++)
        self->side_along[lines] =
            add_edge(problem, &sides[lines]->load, sides[lines]->along_depth ? lines : DEPTH,
                     sides[lines]->along_depth ? DEPTH : lines);
    problem->result_along = add_edge(problem, &layout->store, ROWS, COLUMNS);
    problem->point_bytes = 1.0 / TERMS_PER_BYTE;
    problem->effect = effect;
    problem->context = self;
}

/* One array that is used twice stays one if the windows on it are the same. */
static Source *window_on(GemmShare *self, int number, Source *source)
{
    Share *share = &self->base;
    Shape shape = source_shape(source);
    Box box = cut_box(&share->cut, &shape, &share->problem.along[number]);
    for (int earlier = 0; earlier < number; earlier++) {
        if (share->problem.source[earlier] != source)
            continue;
        Box other = cut_box(&share->cut, &shape, &share->problem.along[earlier]);
        if (box_equal(&box, &other))
            return &share->window[earlier].base;
    }
    return view_source_of_box(&share->window[number], source, &box);
}

/* Narrows an edge to the share. Its sources are the problem's arrays from number `first` on. */
static void cut_edge(GemmShare *self, GemmEdge *edge, int first, const Shape *shape,
                     const Alignment *along)
{
    Box box = cut_box(&self->base.cut, shape, along);
    memcpy(edge->origin, box.start, sizeof edge->origin);
    for (int i = 0; i < edge->sources; i++)
        edge->source[i] = window_on(self, first + i, edge->source[i]);
}

/* The merge does the store. Naming the sums first makes them its operand 0, as they are here. */
static bool write_recipe(GemmShare *self, Error *error)
{
    const GemmJob *job = &self->whole_job;
    const Formula *formula = job->store.formula;
    FormulaJob store = {formula, .root = formula->terms - 1, .dtype = job->dtype,
                        .overflow = job->overflow};
    text_add(&self->base.names, "p=" PRODUCT_OPERAND " ");
    return recipe_write(&self->base, &store, UINT32_MAX, &self->recipe, error);
}

static bool open_own(GemmShare *self, Error *error)
{
    Share *share = &self->base;
    const GemmLayout *layout = &self->layout;
    GemmJob job = self->whole_job;
    job.whole_depth = layout->depth;
    job.keeps_sums = share->part.kind == PART_STATES;
    if (job.keeps_sums)
        job.store.sources = 0;
    cut_edge(self, &job.a, 0, &layout->left.load.shape, &self->side_along[ROWS]);
    cut_edge(self, &job.b, job.a.sources, &layout->right.load.shape, &self->side_along[COLUMNS]);
    cut_edge(self, &job.store, job.a.sources + job.b.sources, &layout->store.shape,
             &share->problem.result_along);
    Result own;
    DType nominal;
    self->plan = gemm_plan(&job, &own, &nominal, &share->demand, error);
    return self->plan && (!job.keeps_sums || write_recipe(self, error));
}

static bool gemm_share_run(Share *share, Job *job, Sink *sink, Error *error)
{
    GemmShare *self = (GemmShare *)share;
    if (share->part.kind == PART_BLOCK)
        return job_run(job, self->plan, sink, error);
    const GemmEdge *store = &self->whole_job.store;
    for (int i = 0; self->is_first && i < store->sources; i++)
        if (!share_store_operand(store->source[i], 1 + i, true, job, sink, error))
            return false;
    Box place = cut_box(&share->cut, &share->whole.shape, &share->problem.result_along);
    PartArray array = product_sums_array(self->sums.dtype, self->sums.kind, self->layout.depth,
                                         &place, share->cut.size[self->layout.stack.rank + DEPTH]);
    Sink *sums = part_add_array(sink, &array, NULL, error);
    job->progress_before = 0;
    bool done = sums && job_run(job, self->plan, sums, error) && sink_commit(sums, error);
    sink_close(sums);
    return done;
}

static void gemm_share_close(Share *share)
{
    text_free(&((GemmShare *)share)->recipe);
    free(((GemmShare *)share)->plan);
    free(share);
}

Share *gemm_share_open(const GemmJob *job, const Result *result, const OutputOptions *output,
                       Error *error)
{
    static const ShareOps OPS = {gemm_share_run, gemm_share_close};
    GemmShare *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Share *share = &self->base;
    share->ops = &OPS;
    self->whole_job = *job;
    share->part.fill = job->fill;
    self->is_first = output->shard.index == 0;
    share->whole = *result;
    gemm_layout(job, &self->layout);
    self->sums = gemm_sums(job, self->layout.depth);
    pose_problem(self);
    if (share_cut(share, output, error) &&
        (share->part.kind == PART_EMPTY || open_own(self, error)))
        return share;
    share_close(share);
    return NULL;
}
