/* A slab in a device's BUFFER_SLAB, for launches that work on far more frames than a slot holds.
 * Tiles that do nothing else fill it piece by piece, so that all threads read, and the device
 * decodes. It takes its steps in order, so no tile needs to wait for another. */
#ifndef PIPELINE_PLAN_DEVICE_SLAB_H
#define PIPELINE_PLAN_DEVICE_SLAB_H

#include "pipeline/plan/plan.h"
#include "pipeline/plan/tiling.h"

typedef struct {
    const Plan *plan;
    int64_t piece_bytes, largest_piece;
    int reads;
    Read read[MAX_READS]; /* what it holds once it is filled; the offsets are into it */
    uint64_t missing;     /* a bit for each of those that is not yet begun */
    int filling;
    TileWalk pieces;
    /* By source: how many pieces a slot can hold as they are stored; 0 until one has been read. */
    atomic_int stored_pieces[MAX_SOURCES];
} DeviceSlab;

/* The most bytes that a plan should give to a slab and what is computed from it, beside its
 * resident buffers. It is 0 unless the plan has a lone device that decodes for it, and no stream.
 */
int64_t device_slab_room(const Plan *plan, const Budget *budget, int64_t resident_bytes);

/* For slabs of up to the reads of `largest`. Sets the plan's resident bytes for it, and the input
 * bytes of its slots. */
void device_slab_open(DeviceSlab *slab, Plan *plan, const Tile *largest, const Budget *budget);

/* Takes the tile's reads away, as what it is to hold next. Those that it holds already are not
 * read again. */
void device_slab_take_reads(DeviceSlab *slab, Tile *tile);

/* Makes the next tile that fills it. False if it is full. */
bool device_slab_next(DeviceSlab *slab, Tile *tile);

/* For the plan's `complete`: sees how well a tile's read has shrunk, so that later ones can take
 * several pieces. Threads may call it at once. */
void device_slab_learn(DeviceSlab *slab, const Tile *tile);

/* As tile_view, for a box whose elements lie in the slab's read of that number. */
View device_slab_view(const DeviceSlab *slab, int read, const IndexMap *map, const Box *box,
                      int element_size);

#endif
