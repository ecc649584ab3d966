/* Runs a plan that branches: a ring for each device of a team, all at once. */
#ifndef PIPELINE_RUN_BRANCHES_H
#define PIPELINE_RUN_BRANCHES_H

#include "pipeline/run/ring.h"

/* The contract of ring_run; the rings share the job's threads. Neither the sink nor any source may
 * be sequential. Of several errors in the data it gives the one in the earliest part. */
bool branches_run(const RingJob *job, Statistics *statistics, Error *error);

#endif
