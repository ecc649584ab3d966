#include "pipeline/shard/gemm_share.h"

#include "pipeline/gemm/layout.h"
#include "pipeline/gemm/sums.h"
#include "pipeline/shard/product_sums.h"

#include <stdio.h>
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
    bool is_first;
    Plan *plan;
    char formula[32];
} GemmShare;

/* Where the axes of an array lie, given the job's axis for each of the last two of its map. */
static Alignment align(const AxisMap *map, const Shape *stored, bool reversed, int second_last,
                       int last)
{
    Alignment along;
    for (int own = 0; own < MAX_RANK; own++)
        along.axis[own] = UNCUT;
    int stack = map->rank - 2;
    for (int axis = 0; axis < map->rank; axis++) {
        int own = map->stored_axis[axis];
        if (own != NO_AXIS && stored->dim[own] > 1)
            along.axis[reversed ? stored->rank - 1 - own : own] =
                axis < stack ? axis : stack + (axis == stack ? second_last : last);
    }
    return along;
}

static void add_array(CutProblem *problem, const Source *source, const AxisMap *map,
                      int second_last, int last)
{
    problem->along[problem->arrays] =
        align(map, &source->shape, source->reversed, second_last, last);
    problem->source[problem->arrays++] = source;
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
    int size = kind_size(accumulator_kind(self->sums.kind, self->sums.dtype));
    return (CutEffect){CUT_INTO_STATES, (double)shape_elements(&self->layout.result) * size};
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
        add_array(problem, sides[lines]->source, &sides[lines]->map,
                  sides[lines]->along_depth ? lines : DEPTH,
                  sides[lines]->along_depth ? DEPTH : lines);
    if (self->whole_job.c)
        add_array(problem, self->whole_job.c, &layout->addend_map, ROWS, COLUMNS);
    problem->result_along = align(&layout->result_map, &layout->result, false, ROWS, COLUMNS);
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

static bool write_recipe(GemmShare *self, Error *error)
{
    Share *share = &self->base;
    const GemmJob *job = &self->whole_job;
    const char *addend = !job->c ? "" : gemm_scales(job->beta) ? " + beta * c" : " + c";
    snprintf(self->formula, sizeof self->formula, "%sp%s",
             gemm_scales(job->alpha) ? "alpha * " : "", addend);
    text_add(&share->names, "p=" PRODUCT_OPERAND " ");
    if (job->c)
        share_name_operand(share, "c", 1, true);
    share_name_number(share, "alpha", literal_from_number(job->alpha));
    share_name_number(share, "beta", literal_from_number(job->beta));
    return share_set_recipe(share, self->formula, job->dtype, job->overflow, error);
}

static bool open_own(GemmShare *self, Error *error)
{
    Share *share = &self->base;
    GemmJob job = self->whole_job;
    job.whole_depth = self->layout.depth;
    job.origin = share->part.start;
    job.keeps_sums = share->part.kind == PART_STATES;
    job.a = window_on(self, 0, job.a);
    job.b = window_on(self, 1, job.b);
    job.c = job.c && !job.keeps_sums ? window_on(self, 2, job.c) : NULL;
    Result own;
    self->plan = gemm_plan(&job, &own, &share->demand, error);
    return self->plan && (!job.keeps_sums || write_recipe(self, error));
}

static bool gemm_share_run(Share *share, Job *job, Sink *sink, Error *error)
{
    GemmShare *self = (GemmShare *)share;
    if (share->part.kind == PART_BLOCK)
        return job_run(job, self->plan, sink, error);
    Source *addend = self->whole_job.c;
    if (self->is_first && addend && !share_store_operand(addend, 1, true, job, sink, error))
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
