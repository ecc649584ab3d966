/* Shares a matrix product among devices. Each follows its own copy of the schedule, and draws
 * blocks of the result, with all their depth, from one counter. */
#ifndef PIPELINE_GEMM_BRANCH_H
#define PIPELINE_GEMM_BRANCH_H

#include "pipeline/gemm/schedule.h"

#include <pthread.h>

typedef struct {
    double speed;
    int64_t backlog; /* blocks that it has drawn and not yet computed */
    bool retired;
} Drawer;

typedef struct {
    pthread_mutex_t lock; /* guards the rest */
    int64_t next, end;
    bool halted;
    int drawers;
    Drawer drawer[MAX_MEMBERS];
} BlockDeck;

/* The contract of PlanOps.branch. `schedule` is not started. The branches borrow the deck. */
bool gemm_branch(const Plan *plan, const GemmSchedule *schedule, BlockDeck *deck, Engine *team,
                 Plan **branch, Error *error);

/* The contract of PlanOps.abandon. */
void block_deck_abandon(BlockDeck *deck, bool at_once);

#endif
