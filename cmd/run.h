/* Runs a job with everything that the common options ask for around it. */
#ifndef CMD_RUN_H
#define CMD_RUN_H

#include "cmd/options.h"
#include "formats/files/file_stamps.h"
#include "pipeline/shard/share.h"

typedef struct {
    const FileStamps *inputs;
    Demand demand;
    bool stores; /* a result, in the output; if not, `sink` is NULL */
    Result result;
    bool (*run)(void *context, Job *job, Sink *sink, Error *error);
    void *context;
} Task;

bool run_task(const Task *task, const Options *options, Error *error);

/* The same for a task that is one plan, which it frees. Fails, with `error` as it stands, for NULL.
 */
bool run_plan(Plan *plan, Task *task, const Options *options, Error *error);

/* The same for a shard's share, which it closes. */
bool run_share(Share *share, const FileStamps *inputs, const Options *options, Error *error);

#endif
