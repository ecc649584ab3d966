/* Keeps the blocks of states that a walk has open. Each takes its tiles in their order, whichever
 * threads bring them, and writes its results as they are complete. */
#ifndef PIPELINE_GROUPS_BLOCKS_H
#define PIPELINE_GROUPS_BLOCKS_H

#include "pipeline/groups/parts.h"
#include "pipeline/groups/walk.h"

typedef struct GroupBlocks GroupBlocks;

/* What a tile brings: its own states if the walk `folds_tiles`, and else its labels and values. */
typedef struct {
    const Box *box;
    GroupVisit visit;
    int64_t turn;
    const char *states;
    int32_t *label; /* which may be changed */
    const void *value[MOST_GROUP_FOLDS][2];
} GroupTile;

/* Borrows all. The results go to the sink, which is a temporary; or if `exported` is not NULL,
 * their states go there. */
GroupBlocks *group_blocks_open(const GroupWalk *walk, const GroupPrograms *code, Sink *sink,
                               const GroupArrays *exported, Error *error);

/* Gives a tile its turn. Call it for every tile, in order. */
int64_t group_blocks_admit(GroupBlocks *blocks, const GroupVisit *visit);

/* Threads may call it at once. Even if it fails, later tiles get their turns. */
bool group_blocks_add(GroupBlocks *blocks, const GroupTile *tile, Error *error);

/* Accepts NULL. */
void group_blocks_close(GroupBlocks *blocks);

#endif
