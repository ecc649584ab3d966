/* Runs plans on one engine: chooses it, shares out the memory, and turns the ring. */
#ifndef PIPELINE_JOB_H
#define PIPELINE_JOB_H

#include "pipeline/observer.h"
#include "pipeline/plan.h"
#include "pipeline/settings.h"

typedef struct {
    Settings settings;
    const Observer *observer;
    Engine *engine;
    Statistics statistics; /* of all its plans so far */
    /* The fractions of the job that are done before and after the next plan. */
    double progress_before, progress_after;
} Job;

/* The host memory for data, and the threads, that the settings allow. */
int64_t job_memory(const Settings *settings);

int job_threads(const Settings *settings);

/* Whatever the result, call job_close. */
bool job_open(Job *job, const Demand *demand, Settings settings, const Observer *observer,
              Error *error);

/* Gives the plan's whole output to `sink`, which is NULL if it absorbs, and leaves it uncommitted.
 */
bool job_run(Job *job, Plan *plan, Sink *sink, Error *error);

void job_close(Job *job);

#endif
