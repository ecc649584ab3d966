/* Makes one result of a job's parts. */
#ifndef PIPELINE_SHARD_MERGE_H
#define PIPELINE_SHARD_MERGE_H

#include "formats/names/output_name.h"
#include "formats/parts/parts.h"
#include "pipeline/run/job.h"

typedef struct Merge Merge;

/* Borrows the parts. Values that the shards left packed for HDF5's sake are decoded for any other
 * output. */
Merge *merge_open(const Parts *parts, const OutputName *output, const Settings *settings,
                  Result *result, Demand *demand, Error *error);

bool merge_run(Merge *merge, Job *job, Sink *sink, Error *error);

/* Accepts NULL. */
void merge_close(Merge *merge);

#endif
