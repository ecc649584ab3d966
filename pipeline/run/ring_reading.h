/* Fetches a tile's reads into its slot: from a source, a slab or the cache. A box that the device
 * holds is neither read nor written here: the tile's step copies it. One that the device can decode
 * is read as it is stored. */
#ifndef PIPELINE_RUN_RING_READING_H
#define PIPELINE_RUN_RING_READING_H

#include "pipeline/run/ring_slots.h"

/* Leaves the slot's step ready to start. `lane` is the reader's number. */
bool ring_read_tile(Ring *ring, int lane, Slot *slot, Error *error);

#endif
