/* Gives each part of a plan to the device that should finish it first. A slot belongs to a device,
 * so it does that by handing out the ring's free slots. Not for two threads at once. */
#ifndef PIPELINE_RUN_SCHEDULER_H
#define PIPELINE_RUN_SCHEDULER_H

#include "pipeline/plan/plan.h"

typedef struct {
    int *free; /* its slots, as a stack, so that the same few stay cached */
    int held;
    int backlog;     /* parts that it has begun, and whose last slot has not come back */
    int open;        /* those of them that have tiles to come */
    int64_t part[2]; /* their numbers in the plan's order, the earlier first */
    bool overlaps;   /* as its last tile said */

    double seconds; /* for a part; 0 while unknown */
    int samples;
    double first_sample;
    double spent;  /* so far on the part that is being collected */
    double idle;   /* the seconds of work that went to others since its last part */
    bool may_try;  /* it gets parts to be timed on */
    bool on_trial; /* its next time replaces `seconds` */
} DeviceLoad;

typedef struct {
    int devices, lead;
    int slots; /* of each device */
    /* Whether tiles leave the ring in the plan's order, so that a late part holds up the rest. */
    bool in_order;
    int64_t parts, begun; /* the first is 0 if unknown */
    bool ended;           /* no more parts are to begin; the caller may set it */
    DeviceLoad device[MAX_MEMBERS];
} Scheduler;

/* For an arranged plan, and an idle engine that is prepared with `slots` for each member. Slot S
 * belongs to member S % `devices`. `sink` may be NULL. Close it even if this fails. */
bool scheduler_open(Scheduler *self, const Plan *plan, const Sink *sink, Engine *engine, int slots,
                    Error *error);
void scheduler_close(Scheduler *self);

/* The slot for the plan's next tile, and whether that `begins` a part; or -1 if there is none, or
 * it is better to wait until a slot is given back. */
int scheduler_take(Scheduler *self, bool *begins);

/* Hears of the tile that the plan gave for that slot, and returns the number of its part. */
int64_t scheduler_note(Scheduler *self, const Tile *tile);

void scheduler_give_back(Scheduler *self, int slot, const Tile *tile);

/* Whether every tile has been given a slot. */
bool scheduler_is_done(const Scheduler *self);

/* Learns from a tile that its device has finished. Call it in the order of that device's tiles. */
void scheduler_time(Scheduler *self, const Tile *tile, const Outcome *outcome);

#endif
