/* What the ring does for the reads that a device is to decode. One that fills a slab there may be
 * larger than its slot, in the hope that it fits as it is stored. */
#ifndef PIPELINE_RUN_CODED_TILES_H
#define PIPELINE_RUN_CODED_TILES_H

#include "pipeline/plan/plan.h"

/* Reads a box as it is stored, and leaves the decoding to the tile's step, if `device` and the box
 * allow. `expansion` has room for all the tile's reads. */
bool tile_read_coded(const Plan *plan, Tile *tile, const Read *read, const Engine *device,
                     Expansion *expansion);

bool read_exceeds_slot(const Plan *plan, const Read *read);

/* If such a read has to be decoded after all: takes it to the slab a slot at a time, and leaves the
 * step nothing to do. All earlier steps must have finished. */
bool tile_fill_slab_in_turns(const Plan *plan, Tile *tile, Engine *device, Error *error);

/* Fails with ERROR_DATA, naming the chunk in which the device found a damaged block. Spoils the
 * tile's input. */
bool fail_for_damage(const Plan *plan, Tile *tile, Error *error);

#endif
