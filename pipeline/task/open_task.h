/* Carries out a task: open it, plan it in one of three ways, run it and close it. Prints nothing.
 */
#ifndef PIPELINE_TASK_OPEN_TASK_H
#define PIPELINE_TASK_OPEN_TASK_H

#include "pipeline/computation.h"
#include "pipeline/task/operands.h"

/* What a planned task will do. */
typedef struct {
    Source *const *input; /* that it has opened */
    int inputs;
    Demand demand;
    /* Gets a sink for each output that has a result, and leaves them uncommitted. */
    bool (*run)(void *context, Job *job, Sink *const *sink, Error *error);
    void (*close)(void *context); /* may be NULL */
    void *context;
} Workload;

/* All zeros may be closed. */
typedef struct {
    Task task;
    Outputs outputs;
    Operands operands; /* the caller may add to their digest whatever else decides the result */
    Syntax syntax;
    Text argument_bytes;      /* an Argument for each name that the syntax was given */
    Computation *computation; /* once it is planned, unless it merges */
    Workload workload;
} OpenTask;

/* Declares the operands' names in an empty syntax, and parses and checks any script. */
bool task_read_script(const Task *task, Syntax *syntax, Error *error);

/* Checks any script, claims the outputs, and only then opens the operands, since one may be an
 * output. With a script it opens only those that are used. Whatever the result, call task_close. */
bool task_open(OpenTask *self, const Task *task, Error *error);

/* For a task without operands: gives it one array, which it takes over even if it fails. */
bool task_adopt(OpenTask *self, const char *name, Source *source, Error *error);

/* For a task without a script: gives a number a name, and then gives the task its script. Both
 * borrow their strings. */
bool task_name_number(OpenTask *self, const char *name, Number number, Error *error);
bool task_parse(OpenTask *self, const Script *script, Error *error);

/* Plans to store the results, or a shard's part. Sets `culprits` as StageOps.share does. */
bool task_plan(OpenTask *self, Culprits *culprits, Error *error);

/* Plans to work out the whole reductions that the script gives these NULL-ended names. */
bool task_plan_figures(OpenTask *self, const char *const *names, Error *error);

/* For a task without operands or script: plans to merge the parts of these names or patterns. */
bool task_plan_merge(OpenTask *self, char *const *names, int count, Error *error);

typedef struct {
    Observer observer;
    /* Unless the outputs are current, these are called with the observer's context before they are
     * opened and before they are committed. Either may be NULL. */
    void (*begin)(void *context);
    void (*end)(void *context, bool done);
} TaskWatcher;

/* Computes and commits the results, unless --update finds them all current. `history` is the line
 * by which they tell how they were made. */
bool task_run(OpenTask *self, const char *history, const TaskWatcher *watcher,
              Statistics *statistics, Error *error);

/* Computes the one result of a batch's member into its held output, which it leaves unpublished.
 * That records `identity`. `job` is all zeros or has served the member before, and is the caller's
 * to close. */
bool task_contribute(OpenTask *self, const char *history, const char *identity,
                     const Observer *observer, Job *job, Error *error);

/* After a run for figures: the one with that number among the names. */
const Figure *task_figure(const OpenTask *self, int number);

void task_close(OpenTask *self);

#endif
