/* Carries out a task on every variable of its whole operands, for --all. Each variable gets a task
 * of its own, and only one is open at a time, so their number costs no memory. */
#ifndef PIPELINE_TASK_BATCH_H
#define PIPELINE_TASK_BATCH_H

#include "formats/held_output.h"
#include "pipeline/task/open_task.h"
#include "pipeline/task/whole_operand.h"

/* What the caller does for each variable. */
typedef struct {
    /* Gives an open task its script, unless it has one. */
    bool (*formulate)(OpenTask *task, const void *context, Error *error);
    /* May refuse a planned task, before anything is written. */
    bool (*approve)(const OpenTask *task, const void *context, Error *error);
    const void *context;
} BatchHooks;

typedef enum {
    TREATMENT_WORK,
    TREATMENT_COPY,
    TREATMENT_COPY_UNLESS_CARRIED, /* by an earlier result, as part of its grid */
} Treatment;

typedef struct {
    const Entry *entry; /* in the first whole operand */
    Treatment treatment;
    bool lacks_numbered_axis; /* so it is copied if the formula will not work on it */
    JobIdentity identity;
    double bytes; /* that it reads and writes */
} BatchItem;

/* All zeros may be closed. */
typedef struct {
    Task task;
    BatchHooks hooks;
    Outputs outputs;       /* the one file, claimed */
    WholeOperand *operand; /* for each of the task's */
    int first;             /* the number of the first that is whole */
    BatchItem *item;
    int items;
    HeldOutput held;
    JobIdentity identity;
} Batch;

/* Claims the output and chooses the variables. Then it plans the task of each, so that one which
 * cannot be done shows before any is read. Borrows all that the task points to. Whatever the
 * result, call batch_close. */
bool batch_open(Batch *self, const Task *task, const BatchHooks *hooks, Error *error);

/* As task_run. The statistics are summed, but `passes` is the most over any one variable. */
bool batch_run(Batch *self, const char *history, const TaskWatcher *watcher, Statistics *statistics,
               Error *error);

void batch_close(Batch *self);

#endif
