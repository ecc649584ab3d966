/* One array of states, as all the parts of a job hold it. */
#ifndef PIPELINE_GATHERING_H
#define PIPELINE_GATHERING_H

#include "formats/parts.h"
#include "pipeline/tiling.h"

typedef struct {
    const Parts *parts;
    PartArray *array; /* by part; the first has one */
} Gathering;

/* `whole` says what the parts' arrays must be, and add up to. Whatever the result, call
 * gathering_close. */
bool gathering_open(Gathering *gathering, const Parts *parts, const PartArray *whole, Error *error);

/* Boxes of `shape` that are small enough to add up in the fixed overhead of memory. */
TileWalk gathering_bands(const Shape *shape);

/* Takes one part's states for a whole band, with zeros where it has none. */
typedef void StatesAdder(void *context, const void *states, int64_t count);

/* Calls `add` for each part that has any of the band, in the order of the shards. */
bool gathering_add_up(const Gathering *gathering, const Box *band, StatesAdder *add, void *context,
                      Error *error);

void gathering_close(Gathering *gathering);

#endif
