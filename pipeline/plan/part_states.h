/* One array of states, as all the parts of a job hold it. */
#ifndef PIPELINE_PLAN_PART_STATES_H
#define PIPELINE_PLAN_PART_STATES_H

#include "formats/parts/parts.h"
#include "pipeline/plan/tiling.h"

typedef struct {
    const Parts *parts;
    PartArray *array; /* by part; the first has one */
} PartStates;

/* `whole` says what the parts' arrays must be, and add up to. Whatever the result, call
 * part_states_close. */
bool part_states_open(PartStates *held, const Parts *parts, const PartArray *whole, Error *error);

/* A scratch array for what a merge makes of the states, which the caller closes. */
Source *part_states_open_totals(const Shape *shape, int element_size, Error *error);

/* Boxes of `shape` that are small enough to add up in the fixed overhead of memory. */
TileWalk part_states_bands(const Shape *shape);

/* Takes one part's states for a whole band, with zeros where it has none. */
typedef void StatesAdder(void *context, const void *states, int64_t count);

/* Calls `add` for each part that has any of the band, in the order of the shards. */
bool part_states_add_up(const PartStates *held, const Box *band, StatesAdder *add, void *context,
                        Error *error);

void part_states_close(PartStates *held);

#endif
