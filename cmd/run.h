/* Runs a job with everything that the common options ask for around it. */
#ifndef CMD_RUN_H
#define CMD_RUN_H

#include "cmd/options.h"
#include "formats/files/file_stamps.h"
#include "pipeline/shard/share.h"

typedef struct {
    const FileStamps *inputs;
    Source *const *operand; /* whose files no report may replace */
    int operands;
    Demand demand;
    const Result *result; /* for the output; if NULL, so is `sink` */
    bool (*run)(void *context, Job *job, Sink *sink, Error *error);
    void *context;
} Task;

bool run_task(const Task *task, const Options *options, Error *error);

/* The same for a shard's share of the task, which it closes. Fails, with `error` as it stands, for
 * NULL. */
bool run_share(Share *share, const Task *whole, const Options *options, Error *error);

#endif
