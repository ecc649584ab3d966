/* Makes one result of a job's parts. */
#ifndef PIPELINE_SHARD_MERGE_H
#define PIPELINE_SHARD_MERGE_H

#include "formats/parts.h"
#include "pipeline/job.h"

typedef struct Merge Merge;

/* Borrows the parts. If it `unpacks`, it decodes values that the shards left packed for HDF5's
 * sake. */
Merge *merge_open(const Parts *parts, bool unpacks, const Settings *settings, Result *result,
                  Demand *demand, Error *error);

bool merge_run(Merge *merge, Job *job, Sink *sink, Error *error);

/* Accepts NULL. */
void merge_close(Merge *merge);

#endif
