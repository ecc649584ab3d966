/* How the ring's threads hand slots on and wait for each other. The number of slots is the only
 * back-pressure. A stream is a turnstile that admits tiles in order. The first error stops every
 * thread: the functions that wait then return false or NULL, and set no error of their own. */
#ifndef PIPELINE_RUN_RING_SLOTS_H
#define PIPELINE_RUN_RING_SLOTS_H

#include "pipeline/run/ring.h"
#include "pipeline/run/scheduler.h"

#include <pthread.h>

enum { SINK_TURNSTILE = MAX_SOURCES, TURNSTILES };
enum { NO_TICKET = -1 };

typedef enum {
    SLOT_FREE,
    SLOT_READING,
    SLOT_READ,
    SLOT_STARTED,
    SLOT_COMPUTED,
    SLOT_STATES
} SlotState;

/* Apart from `state`, a slot belongs to the thread that is working on it. */
typedef struct {
    SlotState state;
    int index;
    int64_t number; /* in the order of claiming */
    int64_t part;
    Tile tile;
    int64_t ticket[TURNSTILES];
    WriteRequest request;
    Copy copy_in[MAX_READS], copy_out;
    Expansion expansion[MAX_READS];
} Slot;

typedef struct {
    int64_t issued;
    int64_t served;
    double seconds; /* for which it was held */
} Turnstile;

/* Slots in the order in which some threads are to take them. */
typedef struct {
    Slot **slot; /* number n is at n % slot_count */
    int64_t length;
    pthread_cond_t reached[SLOT_STATES];
} Queue;

typedef struct {
    RingJob job;
    Slot *slots;
    Launch *launches; /* the room for every slot's */
    int slot_count;   /* of all devices */
    int devices;
    int lanes[PHASE_COUNT];
    int64_t tiles_before; /* in the job's earlier plans */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t freed, turn;
    Scheduler scheduler;
    Queue queue[MAX_MEMBERS + 1]; /* each device's, and then the writers' */
    int64_t claimed;
    int64_t collected;
    int64_t collected_from[MAX_MEMBERS];
    int64_t awaited; /* the next count of collected tiles that a thread waits for */
    int64_t next_to_write;
    bool failed;
    Error *error;
    int64_t error_ticket; /* of the tile whose output held it; or NO_TICKET */
    Turnstile turnstile[TURNSTILES];
    Statistics *statistics;
    double busy[MAX_MEMBERS][PHASE_COUNT]; /* the host's phases count as the first device's */
    double progress;
} Ring;

/* Completes a ring that has its job. Whatever the result, call ring_close. */
bool ring_open(Ring *ring, Error *error);
void ring_close(Ring *ring);

/* Waits for a free slot, and puts the plan's next tile in it. NULL when there will be none. */
Slot *ring_claim_tile(Ring *ring);
/* Waits until a queue's tile `*next` is in `state`, and counts it. NULL when there will be none. */
Slot *ring_take_next(Ring *ring, Queue *queue, int64_t *next, SlotState state);
void ring_pass_on(Ring *ring, Slot *slot, SlotState state);

/* Waits for the slot's turn at a stream, which is a source's number or SINK_TURNSTILE. */
bool ring_enter(Ring *ring, const Slot *slot, int turnstile);
void ring_leave(Ring *ring, int turnstile, Interval held);
/* Waits until so many tiles have been computed. */
bool ring_await_collected(Ring *ring, int64_t tiles);
/* Times a tile that one of a team has finished. Then, if its order matters, waits until all before
 * it are handed on. */
bool ring_await_turn(Ring *ring, const Slot *slot, const Outcome *outcome);

/* Counts a tile that has been read. One that the end of a stream has cut short is the last. */
void ring_count_read(Ring *ring, const Slot *slot, int64_t bytes, bool was_cut_short);
/* Counts a phase's time, and tells the observer. */
void ring_record(Ring *ring, Span span);

void ring_stop(Ring *ring, const Error *error);
/* The same for a writer. Those finish the tiles that they have, so of their errors in the data the
 * one with the earliest ticket is kept. */
void ring_stop_at(Ring *ring, int64_t ticket, const Error *error);

#endif
