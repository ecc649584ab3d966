/* Lets threads add tiles to blocks of states in the plan's order, so that results do not depend on
 * timing. Each block has its own queue, so different blocks are worked on at once. */
#ifndef PIPELINE_PLAN_TURNS_H
#define PIPELINE_PLAN_TURNS_H

#include "core/error.h"

#include <stdint.h>

/* What each block takes. */
enum { TURN_BYTES = 16 };

typedef struct Turns Turns;

Turns *turns_open(int64_t blocks, Error *error);
/* Returns the block's next turn. Not for two threads at once. */
int64_t turns_issue(Turns *turns, int64_t block);
/* Waits until the block's earlier turns have ended. Every turn that was issued must be taken. */
void turns_begin(Turns *turns, int64_t block, int64_t turn);
void turns_end(Turns *turns, int64_t block);
/* Accepts NULL. */
void turns_close(Turns *turns);

#endif
