/* The plan of one of a formula's passes. pass_layout.c decides its tiles and memory, and
 * pass_plan.c goes through them. */
#ifndef PIPELINE_PASS_PASS_PLAN_H
#define PIPELINE_PASS_PASS_PLAN_H

#include "pipeline/pass/carry.h"
#include "pipeline/plan/device_slab.h"
#include "pipeline/plan/tiling.h"

/* An input is read with each tile, unless it is resident: read first, and kept by the engine. One
 * whose chunks do not suit the tiles is read a slab at a time. */
typedef struct {
    Source *source;
    int number; /* in the plan's list */
    bool resident;
    int64_t offset; /* in BUFFER_OPERANDS */
    Slab slab;
    TileWalk pieces; /* of a resident input, or of its slab */
} InputPlace;

typedef struct {
    int64_t states;  /* bytes into the slot's input if the group is local, else into its output */
    int64_t results; /* of a local group */
    int copies;
    bool merges_copies; /* as in ProgramLaunch */
    bool kept_inside;   /* for launch_order_for_folding */
    Carry *carry;
    /* A spanning term has its kernel's input at `states`, and its output at `results`, both in
     * BUFFER_SCRATCH. */
    int kernel;       /* in the Work */
    bool skips_load;  /* the input is there already, as it was read or as a kernel left it */
    bool skips_store; /* the output goes straight to the slot's */
} GroupPlace;

typedef struct {
    Plan base;
    Context *context;
    PassCode *code;
    Source *const *array; /* of each carried reduction that is not whole */
    int64_t carried_bytes;
    InputPlace input[MAX_READS];
    GroupPlace group[MAX_GROUPS];
    Transform transform[MAX_SPANNINGS];
    Walk walk;
    bool has_device_slab; /* which holds every input that is not resident */
    DeviceSlab device_slab;
    TileWalk bands, slabs, tiles;
    int64_t resident_tiles;
    int64_t issued;      /* tiles so far */
    int64_t before_turn; /* those before the turn of filling or of using the slabs */
    bool fills;
    int64_t elements_done;
} PassPlan;

/* `carried_bytes` is the memory for carried states. Whatever follows, call pass_plan_close. */
void pass_plan_open(PassPlan *self, Context *context, PassCode *code, Source *const *array,
                    int64_t carried_bytes);

void pass_plan_close(PassPlan *self);

/* Whether a stream could be read in order, tile by tile. */
bool input_can_stream(const Pass *pass, const PassInput *input);

/* The plan's `arrange`. Spools a stream that can be neither read in order nor resident. */
bool pass_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error);

/* For a caller that sets the `walk` itself, in place of pass_arrange: the memory for the states
 * that it keeps open; the layout of a slot for its tiles; and, once it is final, the carries. */
double pass_carry_bytes(const PassPlan *self);
bool pass_place_walk(PassPlan *self, const Budget *budget, Error *error);
bool pass_open_carries(PassPlan *self, Error *error);

/* In pass_device_slab.c: changes the walk's slab and tile, if a slab on the device would pay. */
bool pass_choose_device_slab(const PassPlan *self, const TileConstraints *constraints,
                             const Budget *budget, Walk *walk);

/* For pass_arrange: gives a tile the reads and launches of its `region`. */
void pass_add_reads(const PassPlan *self, Tile *tile);
void pass_add_launches(const PassPlan *self, Tile *tile);

/* Appends a program's launch over a box of this size, with its inputs' views in the tile. */
ProgramLaunch *pass_add_launch(const PassPlan *self, Tile *tile, int program, const Shape *size,
                               View output);

/* Where the tile has the input that a program knows by this tag. */
View pass_bound_view(const PassPlan *self, const Tile *tile, int tag);

/* A box of the space, with an input's own extents along the spanned axes. */
Box pass_input_region(const PassPlan *self, int input, const Box *region);

#endif
