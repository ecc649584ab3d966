/* A plan turns one job into a sequence of tiles. It is all that the ring knows of an operation. */
#ifndef PIPELINE_PLAN_H
#define PIPELINE_PLAN_H

#include "formats/sink.h"
#include "formats/source.h"
#include "kernels/engine.h"

enum { MAX_SOURCES = 3, MAX_READS = 2, READ_ALIGNMENT = 256 };

typedef struct {
    int source; /* in the plan's list */
    Box box;
    int64_t offset; /* in the slot's input */
    int64_t key;    /* if positive, names the box so that it is kept for its next read */
} Read;

typedef struct {
    Read read[MAX_READS];
    int reads;
    Step step;
    Box box;         /* of the result: what is written, if the step has output */
    double progress; /* the fraction of the job that is done after it; negative if unknown */
} Tile;

/* What a plan may spend. */
typedef struct {
    int64_t chunk_bytes;  /* to aim for in one transfer */
    int64_t largest_tile; /* bytes, inputs and output together */
    int64_t resident;     /* bytes of the engine's memory, beside the ring */
    int64_t largest_buffer;
    int64_t spare_host; /* bytes for keeping boxes that are read again */
} Budget;

typedef struct Plan Plan;

typedef struct {
    /* Decides the tiles, and fills in the second half of the Plan. `sink` is NULL for a sum. */
    bool (*arrange)(Plan *plan, const Sink *sink, const Budget *budget, Error *error);
    /* Describes the next tile; false if there is none. Never called by two threads at once. */
    bool (*next)(Plan *plan, Tile *tile);
    /* Redoes a tile whose reads were cut short by the end of a stream of unknown length. Leaves it
     * without sweeps if nothing was read. Threads may call it at once. */
    bool (*shorten)(const Plan *plan, Tile *tile, Error *error);
} PlanOps;

/* Allocated as one block, with the implementation's fields after it: release it with free. */
struct Plan {
    const PlanOps *ops;
    Source *source[MAX_SOURCES]; /* borrowed, and distinct */
    int sources;
    Result result;
    Work work;
    double host_seconds; /* a rough cost of the arithmetic on one core */

    RingSize slot;   /* the bytes of the largest tile; `slots` is the most that could be used */
    char notes[256]; /* for -v */
};

/* Lists `source` unless it is there already, and returns its number. */
int plan_add_source(Plan *plan, Source *source);

/* Appends a read of a stored box to the tile, and returns where in the slot's input it lands. */
int64_t tile_add_read(Tile *tile, const Plan *plan, int source, Box box);

/* The storage that a result of this shape inherits: that of the first HDF5 source like it. */
Storage plan_inherited_storage(const Plan *plan, const Shape *shape);

#endif
