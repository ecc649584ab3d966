/* Poses the problem of cutting a job, and refuses one that no cut would share out. */
#ifndef PIPELINE_SHARD_PROBLEM_H
#define PIPELINE_SHARD_PROBLEM_H

#include "pipeline/shard/cut.h"
#include "pipeline/shard/tracing.h"

/* Fills in all of `problem` but the result's chunks. Its lists live as long as the graph. */
bool problem_pose(CutProblem *problem, const Tracing *tracing);

/* Fails with ERROR_USAGE if every axis that is worth cutting needs a second pass over the data, and
 * then sets `culprits`; or if it leaves every shard much of the earlier stages' work. */
bool problem_check(const CutProblem *problem, const Tracing *tracing, Culprits *culprits,
                   Error *error);

#endif
