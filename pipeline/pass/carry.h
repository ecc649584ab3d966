/* Carries a group's states from tile to tile, and finishes each part of its results when the last
 * tile for that part is in. States are merged in the order of the tiles, whichever threads bring
 * them, so that the results do not depend on timing. */
#ifndef PIPELINE_PASS_CARRY_H
#define PIPELINE_PASS_CARRY_H

#include "pipeline/pass/code.h"

typedef struct Carry Carry;

/* How a pass is walked: band by band, within each slab by slab, and within each tile by tile. A
 * band is made of whole slabs. */
typedef struct {
    Shape tile;
    Shape slab; /* the tile, unless inputs are kept in slabs */
    Shape band;
} Walk;

typedef struct {
    Context *context;
    PassCode *code;
    int group;
    Source *const *array; /* by reduction: where the results go, unless the group is whole */
    Walk walk;
    int copies; /* of the states in a tile's output */
} CarryJob;

/* The memory for the states that such a walk keeps open at once. */
double carry_bytes(const PassCode *code, int group, const Walk *walk);

Carry *carry_open(const CarryJob *job, Error *error);

/* Gives the tile its turn. Call it for every tile, in order. */
int64_t carry_admit(Carry *carry, const Box *tile);

/* Takes a tile's states, which it changes, after those whose turn came earlier. Threads may call it
 * at once. Even if it fails, later tiles get their turns. */
bool carry_merge(Carry *carry, const Box *tile, int64_t turn, char *states, Error *error);

/* After the last tile: finishes whatever is left. */
bool carry_finish(Carry *carry, Error *error);

/* A whole group's states, after carry_finish. */
const void *carry_whole_states(const Carry *carry);

/* Accepts NULL. */
void carry_close(Carry *carry);

#endif
