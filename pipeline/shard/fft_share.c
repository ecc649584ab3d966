#include "pipeline/shard/fft_share.h"

#include <stdlib.h>

typedef struct {
    Share base;
    Plan *plan;
} FftShare;

static void pose_problem(CutProblem *problem, const FftJob *job)
{
    const Source *source = job->source;
    int rank = source->shape.rank;
    for (int stored = 0; stored < rank; stored++) {
        int own = source_stored_axis(source, stored);
        bool is_cut = own != job->axis && source->shape.dim[stored] > 1;
        problem->along[0].axis[own] = is_cut ? problem->axes : UNCUT;
        if (is_cut)
            problem->extent[problem->axes++] = source->shape.dim[stored];
    }
    problem->source[problem->arrays++] = source;
    problem->result_along = problem->along[0];
}

static bool open_own(FftShare *self, FftJob job, Error *error)
{
    Share *share = &self->base;
    Shape shape = source_shape(job.source);
    Box box = cut_box(&share->cut, &shape, &share->problem.along[0]);
    job.source = view_source_of_box(&share->window[0], job.source, &box);
    Result own;
    self->plan = fft_plan(&job, &own, &share->demand, error);
    if (self->plan)
        self->plan->origin = share->part.start;
    return self->plan != NULL;
}

static bool fft_share_run(Share *share, Job *job, Sink *sink, Error *error)
{
    return job_run(job, ((FftShare *)share)->plan, sink, error);
}

static void fft_share_close(Share *share)
{
    free(((FftShare *)share)->plan);
    free(share);
}

Share *fft_share_open(const FftJob *job, const Result *result, const OutputOptions *output,
                      Error *error)
{
    static const ShareOps OPS = {fft_share_run, fft_share_close};
    FftShare *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Share *share = &self->base;
    share->ops = &OPS;
    share->whole = *result;
    pose_problem(&share->problem, job);
    if (share_cut(share, output, error) &&
        (share->part.kind == PART_EMPTY || open_own(self, *job, error)))
        return share;
    share_close(share);
    return NULL;
}
