/* Runs a job with everything that the common options ask for around it. */
#ifndef CMD_RUN_H
#define CMD_RUN_H

#include "cmd/options.h"
#include "formats/file_stamps.h"
#include "pipeline/job.h"

typedef struct {
    const FileStamps *inputs;
    Demand demand;
    bool stores; /* a result, in the output; if not, `sink` is NULL */
    Result result;
    bool (*run)(void *context, Job *job, Sink *sink, Error *error);
    void *context;
} Task;

bool run_task(const Task *task, const Options *options, Error *error);

#endif
