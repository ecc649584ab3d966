/* Runs a plan: chooses its engine, shares out the memory, and turns the ring. */
#ifndef PIPELINE_JOB_H
#define PIPELINE_JOB_H

#include "pipeline/observer.h"
#include "pipeline/plan.h"
#include "pipeline/settings.h"

/* Writes the whole result to `sink`, which is NULL for a sum, and leaves it uncommitted. */
bool job_run(Plan *plan, Sink *sink, Settings settings, const Observer *observer,
             Statistics *statistics, Error *error);

#endif
