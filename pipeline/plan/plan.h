/* A plan turns one pass over the data into a sequence of tiles. It is all that the ring knows of an
 * operation.
 *
 * The tiles come in parts, and any device may take any part. A part is one tile, or if it is long,
 * a run of tiles that build on what the earlier ones left in the engine. */
#ifndef PIPELINE_PLAN_PLAN_H
#define PIPELINE_PLAN_PLAN_H

#include "formats/sink.h"
#include "formats/source.h"
#include "kernels/engine.h"
#include "pipeline/plan/slab.h"

enum { MAX_SOURCES = 48, MAX_READS = 64 };

/* Slabs leave the ring one part in so many of its memory, and the largest tile shrinks alike. */
enum { SLAB_TILE_SHARE = 4 };

typedef struct {
    int source; /* in the plan's list */
    Box box;
    int64_t offset;   /* in the slot's input */
    int64_t key;      /* if positive, names the box so that it is kept for its next read */
    const Slab *slab; /* if set, the box is copied from there; or read to there, if it `fills` */
    bool fills;
} Read;

typedef struct {
    int device;     /* that will run it; this and `begins` are set before the plan is asked */
    bool begins;    /* the plan's next part */
    bool continues; /* more tiles of its part follow */
    /* Its device may begin another part now, whose loads then ride on this part's remaining tiles
     * and count as this part's. So they must not be able to fault, unless there is one device. */
    bool overlaps;
    int reads;
    char *input;     /* the host's side of its slot's, once it is read */
    Step step;       /* its `launch` comes with room for the plan's most_launches */
    Box box;         /* of the result: what is written, if the step has output */
    double progress; /* the fraction of the plan that is done after it; negative if unknown */
    int64_t after;   /* it starts only when this many tiles have been computed */
    int64_t
        reads_after; /* and it is read only when this many have; neither in a team's long parts */
    Box region, other_region; /* these and `turn` are for the plan's own use */
    int64_t turn[MAX_LAUNCHES];
    Read read[MAX_READS];
} Tile;

/* What a plan may spend. */
typedef struct {
    int64_t chunk_bytes;  /* to aim for in one transfer */
    int64_t largest_tile; /* bytes, inputs and output together */
    int64_t resident;     /* bytes of the engine's memory, beside the ring */
    int64_t largest_buffer;
    int64_t spare_host;  /* bytes for keeping boxes that are read again */
    int64_t slabs;       /* bytes, with what it takes to decode into them; see SLAB_TILE_SHARE */
    int fold_copies;     /* as in Engine */
    int devices;         /* that will share the tiles; the tile and engine limits are for each */
    bool in_host_memory; /* `resident` counts against --memory */
    bool on_device;
    bool decodes; /* the device can decode some source's chunks, where a tile holds them whole */
    int threads;
    TransformCosting *transform_cost; /* the engine's */
} Budget;

typedef struct Plan Plan;

/* Only the first two are required. */
typedef struct {
    /* Decides the tiles, and fills in the last part of the Plan. `sink` is NULL if it absorbs. */
    bool (*arrange)(Plan *plan, const Sink *sink, const Budget *budget, Error *error);
    /* Gives the next tile of the part that the tile's device is in, or that the tile begins; false
     * if there is none. Never called by two threads at once. */
    bool (*next)(Plan *plan, Tile *tile);
    /* Completes a tile's step once its reads are done, which the end of a stream of unknown length
     * may have cut short. Threads may call it at once. */
    bool (*complete)(const Plan *plan, Tile *tile, Error *error);
    /* Takes a tile's output, which it may change, in place of a sink. Threads may call it at once,
     * and it may wait for calls on earlier tiles. */
    bool (*absorb)(Plan *plan, const Tile *tile, char *output, Error *error);
    /* The element at which a fault was found, if that is not a position in the tile's box. */
    Box (*locate)(const Plan *plan, const Tile *tile, const Outcome *outcome);
    /* Hears of each tile that is to be absorbed, just before, one at a time and in the plan's
     * order. `next` does not see that order where long parts are under way on several devices. */
    void (*admit)(Plan *plan, Tile *tile);
    /* The seconds that an idle, prepared device would take for a part, found without running one.
     * It may spoil the resident buffers. */
    bool (*estimate)(const Plan *plan, Engine *device, double *seconds, Error *error);
} PlanOps;

struct Plan {
    const PlanOps *ops;
    Source *source[MAX_SOURCES]; /* borrowed, and distinct */
    int sources;
    Work work;
    int most_launches;
    const int64_t *origin; /* of a shard's result in the whole one, for messages; or NULL */
    int ring_share;        /* the ring may take one part in so many of the memory */

    RingSize slot; /* the bytes of the largest tile; `slots` is the most that could be used */
    int64_t slab_bytes;
    int64_t kept_bytes;   /* of the reads that have keys */
    bool absorbs_fast;    /* so that it needs no threads of its own */
    bool computes_slowly; /* on the host, so that all its share of memory may go into slots */
    bool cuts_chunks; /* for lack of memory, so that only a cache can spare decoding them again */
    bool has_long_parts; /* best set before `arrange`, if it is known then */
    int64_t parts;       /* exactly, if they are long */
    /* If `arrange` sets this, the rest does not count: the job arranges the plan again to write a
     * temporary, which suits boxes of `input_grain` unless that has rank 0, and then copies that.
     */
    bool wants_seekable_sink;
    Shape input_grain;
    char notes[256]; /* for -v */
};

/* What a whole job asks of an engine and of memory. The seconds and bytes are rough; they only
 * steer the choice of engine. */
typedef struct {
    Features needs;
    int passes;
    double host_seconds;   /* of arithmetic on one core */
    double int8_seconds;   /* of those, for products that suit int8 tensor cores */
    double search_seconds; /* and for those that tensor cores would search instead */
    double bytes_read, bytes_written;
    double read_on_device, written_on_device; /* of those, what would never leave a GPU */
    double read_coded;                        /* and what a GPU would decode itself */
    int64_t most_threads;                     /* that can share the arithmetic; 0 for any number */
    int64_t host_bytes;    /* of --memory, with less than which the host may have to refuse */
    Source *const *source; /* borrowed; of all its passes */
    int sources;
    bool holds_half;            /* its reductions may take both their shares */
    int launches[LAUNCH_KINDS]; /* how many kernels it has for transforms, routines and products */
    bool has_float_residues;    /* whose kernel needs a float64 one beside it */
} Demand;

/* Counts one reading of all of a source. Tiles that span its first axis cut its chunks. */
void demand_add_read(Demand *demand, const Source *source, bool spans_first_axis);

/* Lists `source` unless it is there already, and returns its number. */
int plan_add_source(Plan *plan, Source *source);

/* Starts a tile that reads and does nothing. */
void tile_clear(Tile *tile);

/* Appends a read of a stored box to the tile, and returns where in the slot's input it lands. */
int64_t tile_add_read(Tile *tile, const Plan *plan, int source, const Box *box);

/* Sets Transform.at_once to as many of `lines` as the engine can use, and as `room` has working
 * memory for. Returns the bytes of that. */
int64_t plan_allow_transform(Transform *transform, int64_t lines, int64_t room,
                             const Budget *budget);

/* The storage that a result of this shape inherits: that of the first such variable. */
Storage inherited_storage(Source *const *sources, int count, const Shape *shape);

#endif
