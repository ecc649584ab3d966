/* Moves a plan's tiles from the sources through an engine to the sink, all stages at once. */
#ifndef PIPELINE_RUN_RING_H
#define PIPELINE_RUN_RING_H

#include "pipeline/plan/plan.h"
#include "pipeline/run/observer.h"
#include "pipeline/run/read_cache.h"

typedef struct {
    Plan *plan;
    Engine *engine;   /* prepared with `slots` */
    Sink *sink;       /* NULL if the plan absorbs its output */
    int slots;        /* for each of its devices */
    int threads;      /* the most in each of the reading and writing stages */
    int most_readers; /* that have memory to decode in; 0 for no further limit */
    int most_writers; /* that are of use; likewise */
    int first_device; /* the number that the engine's first has among the job's */
    ReadCache *kept;  /* for the reads that have keys */
    const Observer *observer;
    double progress_before, progress_after; /* the plan's share of the whole job */
} RingJob;

/* How many threads the job will have in each stage. */
int ring_readers(const RingJob *job);
int ring_writers(const RingJob *job);

/* Returns when every tile is written, or after the first failure once every thread has stopped.
 * Adds to the times and counts of `statistics`. */
bool ring_run(const RingJob *job, Statistics *statistics, Error *error);

#endif
