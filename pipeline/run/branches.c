#include "pipeline/run/branches.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "core/thread.h"
#include "kernels/team.h"

#include <stdlib.h>

typedef struct Fork Fork;

typedef struct {
    Fork *fork;
    RingJob job;
    Observer observer;
    Statistics statistics;             /* its ring's */
    double fraction;                   /* of the whole plan that it has done */
    int64_t bytes_read, bytes_written; /* as far as they are in the job's statistics */
    pthread_t thread;
} Branch;

struct Fork {
    const RingJob *job;
    Branch branch[MAX_MEMBERS];
    int branches;

    pthread_mutex_t lock; /* guards the rest, and the job's observer */
    Statistics *statistics;
    bool failed;
    int64_t failed_part;
    Error *error;
};

/* Gives each ring's threads and tiles numbers of their own. */
static void pass_span(void *context, const Span *own)
{
    Branch *branch = context;
    Fork *fork = branch->fork;
    int number = (int)(branch - fork->branch);
    Span span = *own;
    if (span.phase == PHASE_READ || span.phase == PHASE_WRITE)
        span.lane = span.lane * fork->branches + number;
    span.tile = span.tile * fork->branches + number;
    pthread_mutex_lock(&fork->lock);
    fork->job->observer->span(fork->job->observer->context, &span);
    pthread_mutex_unlock(&fork->lock);
}

static void pass_progress(void *context, double fraction, const Statistics *so_far)
{
    Branch *branch = context;
    Fork *fork = branch->fork;
    const RingJob *job = fork->job;
    pthread_mutex_lock(&fork->lock);
    fork->statistics->bytes_read += so_far->bytes_read - branch->bytes_read;
    fork->statistics->bytes_written += so_far->bytes_written - branch->bytes_written;
    branch->bytes_read = so_far->bytes_read;
    branch->bytes_written = so_far->bytes_written;
    branch->fraction = fraction;
    double whole = job->progress_before;
    for (int i = 0; i < fork->branches; i++)
        whole += fork->branch[i].fraction * (job->progress_after - job->progress_before);
    job->observer->progress(job->observer->context, fmin(whole, 1), fork->statistics);
    pthread_mutex_unlock(&fork->lock);
}

/* After an error in the data the others finish their parts, which may hold an earlier one. */
static void give_up(Fork *fork, int64_t part, const Error *error)
{
    bool in_data = error->kind == ERROR_DATA;
    pthread_mutex_lock(&fork->lock);
    if (!fork->failed || (in_data && fork->error->kind == ERROR_DATA && part < fork->failed_part)) {
        *fork->error = *error;
        fork->failed_part = part;
    }
    fork->failed = true;
    pthread_mutex_unlock(&fork->lock);
    fork->job->plan->ops->abandon(fork->job->plan, !in_data);
}

static void *run_branch(void *argument)
{
    Branch *branch = argument;
    Error error = {0};
    if (!ring_run(&branch->job, &branch->statistics, &error))
        give_up(branch->fork, branch->job.plan->part, &error);
    return NULL;
}

static void add_branch(Fork *fork, Plan *plan, int device, int count)
{
    const RingJob *job = fork->job;
    Branch *branch = &fork->branch[fork->branches++];
    branch->fork = fork;
    branch->observer = (Observer){pass_span, pass_progress, .context = branch};
    branch->job = *job;
    branch->job.plan = plan;
    branch->job.engine = team_member(job->engine, device);
    branch->job.first_device = device;
    branch->job.most_readers = (int)max64(ring_readers(job) / count, 1);
    branch->job.most_writers = (int)max64(ring_writers(job) / count, 1);
    branch->job.observer = &branch->observer;
    branch->job.progress_before = 0;
    branch->job.progress_after = 1;
}

static void add_statistics(const Fork *fork)
{
    Statistics *all = fork->statistics;
    double busy[PHASE_COUNT] = {0};
    for (const Branch *branch = fork->branch; branch < fork->branch + fork->branches; branch++) {
        all->tiles += branch->statistics.tiles;
        all->share[branch->job.first_device].tiles += branch->statistics.tiles;
        for (Phase phase = 0; phase < PHASE_COUNT; phase++)
            busy[phase] = fmax(busy[phase], branch->statistics.busy[phase]);
    }
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        all->busy[phase] += busy[phase];
}

static void run_fork(Fork *fork)
{
    pthread_mutex_init(&fork->lock, NULL);
    if (fork->statistics->streaming.start == 0)
        fork->statistics->streaming.start = clock_seconds();
    int started = 0;
    while (started < fork->branches &&
           thread_start(&fork->branch[started].thread, run_branch, &fork->branch[started]))
        started++;
    if (started < fork->branches) {
        Error error = {0};
        error_set(&error, ERROR_UNAVAILABLE, "cannot start enough threads; use fewer devices");
        give_up(fork, 0, &error);
    }
    while (started > 0)
        pthread_join(fork->branch[--started].thread, NULL);
    fork->statistics->streaming.end = clock_seconds();
    add_statistics(fork);
    pthread_mutex_destroy(&fork->lock);
}

bool branches_run(const RingJob *job, Statistics *statistics, Error *error)
{
    Plan *plan[MAX_MEMBERS] = {0};
    Fork *fork = allocate(sizeof *fork, error);
    bool done = fork && job->plan->ops->branch(job->plan, job->engine, plan, error);
    if (done) {
        fork->job = job;
        fork->statistics = statistics;
        fork->error = error;
        int count = 0;
        for (int i = 0; i < MAX_MEMBERS; i++)
            count += plan[i] != NULL;
        for (int i = 0; i < MAX_MEMBERS; i++)
            if (plan[i])
                add_branch(fork, plan[i], i, count);
        run_fork(fork);
        done = !fork->failed;
    }
    for (int i = 0; i < MAX_MEMBERS; i++)
        free(plan[i]);
    free(fork);
    return done;
}
