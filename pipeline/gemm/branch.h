/* Shares a matrix product among devices. Each follows its own copy of the schedule, and takes
 * blocks of the result, with all their depth, from one work queue. */
#ifndef PIPELINE_GEMM_BRANCH_H
#define PIPELINE_GEMM_BRANCH_H

#include "pipeline/gemm/schedule.h"

#include <pthread.h>

typedef struct {
    double speed;
    int64_t backlog; /* blocks that it has taken and not yet computed */
    bool retired;
} QueueWorker;

typedef struct {
    pthread_mutex_t lock; /* guards the rest */
    int64_t next, end;
    bool halted;
    int workers;
    QueueWorker worker[MAX_MEMBERS];
} BlockQueue;

/* The contract of PlanOps.branch. `schedule` is not started. The branches borrow the queue. */
bool gemm_branch(const Plan *plan, const GemmSchedule *schedule, BlockQueue *queue, Engine *team,
                 Plan **branch, Error *error);

/* The contract of PlanOps.abandon. */
void block_queue_abandon(BlockQueue *queue, bool at_once);

#endif
