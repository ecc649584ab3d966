/* Runs plans on one engine, which may be a team: chooses it, shares out the memory, and turns the
 * ring. */
#ifndef PIPELINE_RUN_JOB_H
#define PIPELINE_RUN_JOB_H

#include "pipeline/plan/plan.h"
#include "pipeline/run/memory.h"
#include "pipeline/run/observer.h"
#include "pipeline/settings.h"

/* Puts another plan around each that is about to write one sink. */
typedef struct PlanWrapper {
    const Sink *sink;
    Plan *(*wrap)(struct PlanWrapper *wrapper, Plan *plan);
} PlanWrapper;

typedef struct {
    Settings settings;
    const Observer *observer;
    Engine *engine;
    Features needs; /* for which it was chosen */
    Account memory;
    Statistics statistics; /* of all its plans so far */
    /* The fractions of the job that are done before and after the next plan. */
    double progress_before, progress_after;
    bool spares_device;   /* the host runs the next plans, whatever the engine */
    PlanWrapper *wrapper; /* borrowed; may be NULL */
} Job;

int job_threads(const Settings *settings);

/* `sink` is NULL if the job stores nothing. Whatever the result, call job_close. */
bool job_open(Job *job, const Demand *demand, const Sink *sink, Settings settings,
              const Observer *observer, Error *error);

/* The same for a job that is all zeros or still open. It keeps a device that the user has chosen,
 * which is slow to start, if that can do the new work. */
bool job_reopen(Job *job, const Demand *demand, const Sink *sink, Settings settings,
                const Observer *observer, Error *error);

/* Gives the plan's whole output to `sink`, which is NULL if it absorbs, and leaves it uncommitted.
 */
bool job_run(Job *job, Plan *plan, Sink *sink, Error *error);

/* The same, but does nothing if the plan comes to want a seekable sink. */
bool job_run_unspooled(Job *job, Plan *plan, Sink *sink, Error *error);

void job_close(Job *job);

#endif
