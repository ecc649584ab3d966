/* Readers each take a free slot and the plan's next tile, and fill the slot in place. Each device's
 * submitter starts its tiles in order, unless the engine is concurrent, when each reader starts its
 * own. Each device's collector waits for them in order, and hands them on in the plan's order where
 * that matters, so that sums and faults do not depend on timing. Writers drain the slots, into the
 * sink or the plan, and free them; but a reader that has computed its tile also writes it, if that
 * is only a copy. The number of slots is the only back-pressure. A stream is a turnstile that
 * admits tiles in order. The first error stops every thread. A box that the device holds is
 * neither read nor written here: the tile's step copies it. One that the device can decode is read
 * as it is stored. */
#include "pipeline/run/ring.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "core/thread.h"
#include "kernels/team.h"
#include "pipeline/run/coded_tiles.h"
#include "pipeline/run/engine_notes.h"
#include "pipeline/run/faults.h"
#include "pipeline/run/scheduler.h"

#include <stdlib.h>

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
    int slot_count; /* of all devices */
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

typedef struct {
    Ring *ring;
    int lane;
    pthread_t thread;
} Worker;

static void wake_all(Ring *ring)
{
    for (int i = 0; i <= ring->devices; i++)
        for (int state = 0; state < SLOT_STATES; state++)
            pthread_cond_broadcast(&ring->queue[i].reached[state]);
    pthread_cond_broadcast(&ring->freed);
    pthread_cond_broadcast(&ring->turn);
}

/* Writers finish the tiles that they have, so of their errors in the data the earliest is kept. */
static void stop_at(Ring *ring, int64_t ticket, const Error *error)
{
    ticket = error->kind == ERROR_DATA ? ticket : NO_TICKET;
    pthread_mutex_lock(&ring->lock);
    if (!ring->failed || (ticket != NO_TICKET && ticket < ring->error_ticket)) {
        *ring->error = *error;
        ring->error_ticket = ticket;
    }
    ring->failed = true;
    wake_all(ring);
    pthread_mutex_unlock(&ring->lock);
    for (int i = 0; i < ring->job.plan->sources; i++)
        source_cancel(ring->job.plan->source[i]);
}

static void stop(Ring *ring, const Error *error)
{
    stop_at(ring, NO_TICKET, error);
}

static void record(Ring *ring, Span span)
{
    if (span.time.end <= span.time.start)
        return;
    pthread_mutex_lock(&ring->lock);
    bool on_device =
        ring->job.engine->asynchronous && span.phase != PHASE_READ && span.phase != PHASE_WRITE;
    ring->busy[on_device ? span.lane : 0][span.phase] +=
        (span.time.end - span.time.start) / ring->lanes[span.phase];
    span.lane += on_device ? ring->job.first_device : 0;
    span.tile += ring->tiles_before;
    ring->job.observer->span(ring->job.observer->context, &span);
    pthread_mutex_unlock(&ring->lock);
}

static void append(const Ring *ring, Queue *queue, Slot *slot)
{
    queue->slot[queue->length++ % ring->slot_count] = slot;
}

static void pass_on(Ring *ring, Slot *slot, SlotState state)
{
    Queue *queue = &ring->queue[state == SLOT_COMPUTED ? ring->devices : slot->tile.device];
    pthread_mutex_lock(&ring->lock);
    if (slot->state == SLOT_STARTED) {
        ring->collected_from[slot->tile.device]++;
        if (++ring->collected == ring->awaited || ring->devices > 1)
            pthread_cond_broadcast(&ring->turn);
    }
    slot->state = state;
    if (state == SLOT_COMPUTED)
        append(ring, queue, slot);
    if (state == SLOT_FREE) {
        scheduler_give_back(&ring->scheduler, slot->index, &slot->tile);
        ring->statistics->bytes_written += ring->job.sink ? slot->tile.step.output_bytes : 0;
        if (slot->tile.progress > ring->progress || slot->tile.progress < 0)
            ring->progress = slot->tile.progress;
        const RingJob *job = &ring->job;
        double whole =
            job->progress_before + ring->progress * (job->progress_after - job->progress_before);
        job->observer->progress(job->observer->context, ring->progress < 0 ? -1 : whole,
                                ring->statistics);
    }
    pthread_cond_signal(state == SLOT_FREE ? &ring->freed : &queue->reached[state]);
    pthread_mutex_unlock(&ring->lock);
}

/* Whether the queue will never have a tile number `next`. */
static bool is_past_end(const Ring *ring, const Queue *queue, int64_t next)
{
    bool for_writers = queue == &ring->queue[ring->devices];
    return next == (for_writers ? ring->claimed : queue->length) &&
           scheduler_is_done(&ring->scheduler);
}

/* Waits until a queue's tile `*next` is in `state`, and counts it. NULL when there will be none. */
static Slot *take_next(Ring *ring, Queue *queue, int64_t *next, SlotState state)
{
    Slot *slot = NULL;
    pthread_mutex_lock(&ring->lock);
    while (!ring->failed && !slot && !is_past_end(ring, queue, *next)) {
        Slot *candidate = queue->slot[*next % ring->slot_count];
        if (*next < queue->length && candidate->state == state)
            slot = candidate;
        else
            pthread_cond_wait(&queue->reached[state], &ring->lock);
    }
    if (slot && is_past_end(ring, queue, ++*next))
        pthread_cond_broadcast(&queue->reached[state]);
    pthread_mutex_unlock(&ring->lock);
    return slot;
}

static bool enter(Ring *ring, const Slot *slot, int turnstile)
{
    pthread_mutex_lock(&ring->lock);
    while (!ring->failed && ring->turnstile[turnstile].served != slot->ticket[turnstile])
        pthread_cond_wait(&ring->turn, &ring->lock);
    bool entered = !ring->failed;
    pthread_mutex_unlock(&ring->lock);
    return entered;
}

static void leave(Ring *ring, int turnstile, Interval held)
{
    pthread_mutex_lock(&ring->lock);
    ring->turnstile[turnstile].served++;
    ring->turnstile[turnstile].seconds += held.end - held.start;
    pthread_cond_broadcast(&ring->turn);
    pthread_mutex_unlock(&ring->lock);
}

/* Puts the plan's next tile in a slot that the scheduler has chosen. False if there is none. */
static bool fill_slot(Ring *ring, Slot *slot, bool begins)
{
    Tile *tile = &slot->tile;
    tile->begins = begins;
    if (!ring->job.plan->ops->next(ring->job.plan, tile))
        return false;
    slot->part = scheduler_note(&ring->scheduler, tile);
    slot->state = SLOT_READING;
    slot->number = ring->claimed++;
    append(ring, &ring->queue[tile->device], slot);
    for (int i = 0; i < tile->reads; i++)
        slot->ticket[tile->read[i].source] = ring->turnstile[tile->read[i].source].issued++;
    return true;
}

static Slot *claim_tile(Ring *ring)
{
    Scheduler *scheduler = &ring->scheduler;
    Slot *slot = NULL;
    pthread_mutex_lock(&ring->lock);
    while (!ring->failed && !slot && !scheduler_is_done(scheduler)) {
        bool begins = false;
        int index = scheduler_take(scheduler, &begins);
        if (index < 0)
            pthread_cond_wait(&ring->freed, &ring->lock);
        else if (fill_slot(ring, &ring->slots[index], begins))
            slot = &ring->slots[index];
        else
            scheduler->ended = true;
    }
    if (!slot)
        wake_all(ring);
    else if (ring->devices > 1) /* this tile may have opened the way to other devices' slots */
        pthread_cond_signal(&ring->freed);
    pthread_mutex_unlock(&ring->lock);
    return slot;
}

/* Leaves a read to the tile's step, if the engine holds its box. */
static bool copy_in(const Ring *ring, Slot *slot, const Read *read)
{
    const Source *source = ring->job.plan->source[read->source];
    Step *step = &slot->tile.step;
    Copy *copy = &slot->copy_in[step->copies_in];
    Placement placement;
    if (!ring->job.engine->ops->hold || read->slab || !source_place(source, &placement) ||
        !copy_describe(copy, &placement, &read->box, source_element_size(source)))
        return false;
    copy->offset = read->offset;
    step->copies_in++;
    return true;
}

/* Likewise the write, once the step is complete. */
static void copy_out(const Ring *ring, Slot *slot)
{
    const Sink *sink = ring->job.sink;
    if (!ring->job.engine->ops->hold || !sink || slot->tile.step.output_bytes == 0)
        return;
    Placement placement = {.buffer = sink->remote};
    shape_strides(&sink->shape, placement.stride);
    if (copy_describe(&slot->copy_out, &placement, &slot->tile.box, dtype_size(sink->dtype)))
        slot->tile.step.copy_out = &slot->copy_out;
}

static bool await_collected(Ring *ring, int64_t tiles)
{
    if (tiles == 0)
        return true;
    pthread_mutex_lock(&ring->lock);
    while (!ring->failed && ring->collected < tiles) {
        if (ring->awaited <= ring->collected || tiles < ring->awaited)
            ring->awaited = tiles;
        pthread_cond_wait(&ring->turn, &ring->lock);
    }
    bool reached = !ring->failed;
    pthread_mutex_unlock(&ring->lock);
    return reached;
}

static bool read_source(Ring *ring, Slot *slot, Read *read, void *data, Error *error)
{
    const Plan *plan = ring->job.plan;
    Tile *tile = &slot->tile;
    Engine *device = team_member(ring->job.engine, tile->device);
    if (tile_read_coded(plan, tile, read, device, slot->expansion))
        return true;
    if (tile->step.fills_slab && read_exceeds_slot(plan, read))
        return await_collected(ring, slot->number) &&
               tile_fill_slab_in_turns(plan, tile, device, error);
    return source_read(plan->source[read->source], &read->box, data, error);
}

/* Adds to `bytes_read` unless the box was kept from an earlier read. */
static bool fetch(Ring *ring, Slot *slot, Read *read, int64_t *bytes_read, Error *error)
{
    char *data = slot->tile.input + read->offset;
    Source *source = ring->job.plan->source[read->source];
    if (read->key > 0 && read_cache_get(ring->job.kept, read->key, data))
        return true;
    if (read->slab && !read->fills) {
        slab_copy(read->slab, &read->box, data);
        return true;
    }
    if (!read_source(ring, slot, read, read->fills ? slab_piece(read->slab, &read->box) : data,
                     error))
        return false;
    int64_t bytes = shape_elements(&read->box.size) * source_element_size(source);
    if (read->key > 0)
        read_cache_put(ring->job.kept, read->key, data, bytes);
    *bytes_read += source->is_scratch ? 0 : bytes;
    return true;
}

static bool computes(const Tile *tile)
{
    return tile->step.launches > 0;
}

static bool read_tile(const Worker *worker, Slot *slot, Error *error)
{
    Ring *ring = worker->ring;
    const Plan *plan = ring->job.plan;
    char *memory = ring->job.engine->ops->slot_memory(ring->job.engine, slot->index, BUFFER_INPUT);
    int64_t bytes = 0;
    bool ended = false;
    if (!await_collected(ring, slot->tile.reads_after))
        return false;
    slot->tile.input = memory;
    slot->tile.step.copy_in = slot->copy_in;
    for (int i = 0; i < slot->tile.reads; i++) {
        Read *read = &slot->tile.read[i];
        Source *source = plan->source[read->source];
        int64_t wanted = shape_elements(&read->box.size);
        if (copy_in(ring, slot, read)) {
            bytes += wanted * source_element_size(source);
            continue;
        }
        if (source->sequential && !enter(ring, slot, read->source))
            return false;
        Interval time = {.start = clock_seconds()};
        if (!fetch(ring, slot, read, &bytes, error))
            return false;
        time.end = clock_seconds();
        if (source->sequential)
            leave(ring, read->source, time);
        record(ring, (Span){PHASE_READ, worker->lane, slot->number, time});
        ended |= shape_elements(&read->box.size) < wanted;
    }
    if (plan->ops->complete && !plan->ops->complete(plan, &slot->tile, error))
        return false;
    copy_out(ring, slot);
    pthread_mutex_lock(&ring->lock);
    ring->scheduler.ended |= ended;
    ring->statistics->bytes_read += bytes;
    ring->statistics->tiles += computes(&slot->tile);
    ring->statistics->share[ring->job.first_device + slot->tile.device].tiles +=
        computes(&slot->tile);
    pthread_mutex_unlock(&ring->lock);
    return true;
}

static bool write_tile(const Worker *worker, Slot *slot, Error *error);

/* The tile is then still in its core's cache. If it has a fault, the output is discarded anyway. */
static bool readers_write(const RingJob *job)
{
    return job->engine->concurrent && job->sink && job->sink->only_copies;
}

static bool has_writers(const RingJob *job)
{
    return !job->plan->absorbs_fast && !readers_write(job);
}

static bool start_tile(const Worker *worker, Slot *slot, Error *error)
{
    Ring *ring = worker->ring;
    Engine *engine = ring->job.engine;
    if (!await_collected(ring, slot->tile.after))
        return false;
    double start = clock_seconds();
    if (!engine->ops->start(engine, slot->index, &slot->tile.step, error))
        return false;
    if (!engine->asynchronous)
        record(ring, (Span){PHASE_KERNEL, worker->lane, slot->number, {start, clock_seconds()}});
    if (readers_write(&ring->job) && slot->tile.step.output_bytes > 0 &&
        !write_tile(worker, slot, error))
        return false;
    pass_on(ring, slot, SLOT_STARTED);
    return true;
}

static void *run_reader(void *argument)
{
    const Worker *worker = argument;
    Ring *ring = worker->ring;
    Error error = {0};
    for (Slot *slot; (slot = claim_tile(ring));) {
        bool concurrent = ring->job.engine->concurrent;
        if (!read_tile(worker, slot, &error) || (concurrent && !start_tile(worker, slot, &error)))
            stop(ring, &error);
        else if (!concurrent)
            pass_on(ring, slot, SLOT_READ);
    }
    return NULL;
}

static void *run_submitter(void *argument)
{
    const Worker *worker = argument;
    Queue *queue = &worker->ring->queue[worker->lane];
    Error error = {0};
    int64_t next = 0;
    for (Slot *slot; (slot = take_next(worker->ring, queue, &next, SLOT_READ));)
        if (!start_tile(worker, slot, &error))
            stop(worker->ring, &error);
    return NULL;
}

static bool explain_fault(const Plan *plan, const Tile *tile, const Outcome *outcome, Error *error)
{
    Box element = plan->ops->locate ? plan->ops->locate(plan, tile, outcome) : tile->box;
    for (int axis = 0; plan->origin && axis < element.size.rank; axis++)
        element.start[axis] += plan->origin[axis];
    const ProgramLaunch *launch = &tile->step.launch[outcome->fault_launch].program;
    const Program *program = &plan->work.program[launch->program];
    return fail_for_fault(&(Fault){outcome->fault, program, plan, &element,
                                   plan->ops->locate ? 0 : outcome->fault_position},
                          error);
}

static bool absorb_tile(Ring *ring, int lane, Slot *slot, Error *error)
{
    Plan *plan = ring->job.plan;
    char *output = ring->job.engine->ops->slot_memory(ring->job.engine, slot->index, BUFFER_OUTPUT);
    double start = clock_seconds();
    if (!plan->ops->absorb(plan, &slot->tile, output, error))
        return false;
    if (!plan->absorbs_fast)
        record(ring, (Span){PHASE_WRITE, lane, slot->number, {start, clock_seconds()}});
    return true;
}

/* Whether some device has yet to hand on a tile of a part before this one. */
static bool has_earlier_part(const Ring *ring, int64_t part)
{
    for (int i = 0; i < ring->devices; i++) {
        const Queue *queue = &ring->queue[i];
        const Workload *device = &ring->scheduler.device[i];
        int64_t next = ring->collected_from[i];
        if (next < queue->length ? queue->slot[next % ring->slot_count]->part < part
                                 : device->open > 0 && device->part[0] < part)
            return true;
    }
    return false;
}

/* Times a finished tile. Then, if its order matters, waits until all before it are handed on. */
static bool await_turn(Ring *ring, const Slot *slot, const Outcome *outcome)
{
    Scheduler *scheduler = &ring->scheduler;
    bool faulted = outcome->fault != FAULT_NONE || outcome->is_damaged;
    /* Tiles that only load go ahead, or no device could work on a later long part. */
    bool loads = ring->job.plan->has_long_parts && slot->tile.step.output_bytes == 0;
    pthread_mutex_lock(&ring->lock);
    scheduler_time(scheduler, &slot->tile, outcome);
    scheduler->ended |= faulted;
    bool waits = faulted || (scheduler->in_order && !loads);
    while (!ring->failed && waits && has_earlier_part(ring, slot->part))
        pthread_cond_wait(&ring->turn, &ring->lock);
    bool reached = !ring->failed;
    pthread_mutex_unlock(&ring->lock);
    return reached;
}

static bool collect_tile(Ring *ring, Slot *slot, Error *error)
{
    Engine *engine = ring->job.engine;
    Plan *plan = ring->job.plan;
    Tile *tile = &slot->tile;
    Outcome outcome;
    if (!engine->ops->finish(engine, slot->index, &outcome, error) ||
        (ring->devices > 1 && !await_turn(ring, slot, &outcome)))
        return false;
    if (outcome.is_damaged)
        return fail_for_damage(plan, tile, error);
    if (outcome.fault != FAULT_NONE)
        return explain_fault(plan, tile, &outcome, error);
    record(ring, (Span){PHASE_UPLOAD, tile->device, slot->number, outcome.upload});
    record(ring, (Span){PHASE_KERNEL, tile->device, slot->number, outcome.kernel});
    record(ring, (Span){PHASE_DOWNLOAD, tile->device, slot->number, outcome.download});
    slot->ticket[SINK_TURNSTILE] = NO_TICKET;
    /* Only the collector whose turn it is comes in here. */
    if (ring->scheduler.in_order && tile->step.output_bytes > 0) {
        slot->ticket[SINK_TURNSTILE] = ring->turnstile[SINK_TURNSTILE].issued++;
        if (plan->ops->admit)
            plan->ops->admit(plan, tile);
        if (plan->absorbs_fast && !absorb_tile(ring, 0, slot, error))
            return false;
    }
    pass_on(ring, slot, has_writers(&ring->job) ? SLOT_COMPUTED : SLOT_FREE);
    return true;
}

static void *run_collector(void *argument)
{
    const Worker *worker = argument;
    Queue *queue = &worker->ring->queue[worker->lane];
    Error error = {0};
    int64_t next = 0;
    for (Slot *slot; (slot = take_next(worker->ring, queue, &next, SLOT_STARTED));)
        if (!collect_tile(worker->ring, slot, &error))
            stop(worker->ring, &error);
    return NULL;
}

static bool write_tile(const Worker *worker, Slot *slot, Error *error)
{
    Ring *ring = worker->ring;
    Sink *sink = ring->job.sink;
    if (!sink)
        return absorb_tile(ring, worker->lane, slot, error);
    slot->request.box = &slot->tile.box;
    slot->request.data =
        ring->job.engine->ops->slot_memory(ring->job.engine, slot->index, BUFFER_OUTPUT);
    Interval time = {.start = clock_seconds()};
    if (!sink_encode(sink, &slot->request, error))
        return false;
    if (sink->sequential) {
        time.end = clock_seconds();
        if (sink->encoded_bytes > 0)
            record(ring, (Span){PHASE_WRITE, worker->lane, slot->number, time});
        if (!enter(ring, slot, SINK_TURNSTILE))
            return false;
        time.start = clock_seconds();
    }
    if (!sink_write(sink, &slot->request, error))
        return false;
    time.end = clock_seconds();
    if (sink->sequential)
        leave(ring, SINK_TURNSTILE, time);
    record(ring, (Span){PHASE_WRITE, worker->lane, slot->number, time});
    return true;
}

static void *run_writer(void *argument)
{
    const Worker *worker = argument;
    Ring *ring = worker->ring;
    Error error = {0};
    Queue *queue = &ring->queue[ring->devices];
    for (Slot *slot; (slot = take_next(ring, queue, &ring->next_to_write, SLOT_COMPUTED));) {
        const Step *step = &slot->tile.step;
        if (step->output_bytes == 0 || step->copy_out || write_tile(worker, slot, &error))
            pass_on(ring, slot, SLOT_FREE);
        else
            stop_at(ring, slot->ticket[SINK_TURNSTILE], &error);
    }
    return NULL;
}

/* Returns the number of threads that started. */
static int start_workers(Ring *ring, Worker *workers, int count, void *(*run)(void *))
{
    int started = 0;
    for (; started < count; started++) {
        workers[started] = (Worker){.ring = ring, .lane = started};
        if (!thread_start(&workers[started].thread, run, &workers[started]))
            break;
    }
    if (started < count) {
        Error error = {0};
        error_set(&error, ERROR_UNAVAILABLE, "cannot start enough threads; lower --threads");
        stop(ring, &error);
    }
    return started;
}

/* A device may still be building its kernels when the first tiles are read. */
static void await_kernels(Ring *ring)
{
    Error error = {0};
    if (!engine_await(ring->job.engine, &error)) {
        stop(ring, &error);
        return;
    }
    pthread_mutex_lock(&ring->lock);
    note_kernels(ring->job.engine, ring->job.observer);
    pthread_mutex_unlock(&ring->lock);
}

static void run_phases(Ring *ring, Worker *workers)
{
    bool is_host = !ring->job.engine->asynchronous;
    int count = start_workers(ring, workers, ring->lanes[PHASE_READ], run_reader);
    count += start_workers(ring, workers + count, ring->job.engine->concurrent ? 0 : ring->devices,
                           run_submitter);
    if (has_writers(&ring->job))
        count += start_workers(ring, workers + count, ring->lanes[PHASE_WRITE], run_writer);
    count += start_workers(ring, workers + count, is_host ? 0 : ring->devices, run_collector);
    await_kernels(ring);
    if (is_host)
        run_collector(&(Worker){.ring = ring});
    while (count > 0)
        pthread_join(workers[--count].thread, NULL);
}

static void run_ring(Ring *ring, Worker *workers, Launch *launches, Slot **queued)
{
    pthread_mutex_init(&ring->lock, NULL);
    pthread_cond_init(&ring->turn, NULL);
    pthread_cond_init(&ring->freed, NULL);
    for (int i = 0; i <= ring->devices; i++) {
        ring->queue[i].slot = queued + i * ring->slot_count;
        for (int state = 0; state < SLOT_STATES; state++)
            pthread_cond_init(&ring->queue[i].reached[state], NULL);
    }
    for (int i = 0; i < ring->slot_count; i++) {
        ring->slots[i].index = i;
        ring->slots[i].tile.device = i % ring->devices;
        ring->slots[i].tile.step.launch = launches + i * ring->job.plan->most_launches;
    }
    Statistics *statistics = ring->statistics;
    if (statistics->streaming.start == 0)
        statistics->streaming.start = clock_seconds();
    run_phases(ring, workers);
    statistics->streaming.end = clock_seconds();
    for (int i = 0; i < TURNSTILES; i++) {
        double *busy = &ring->busy[0][i == SINK_TURNSTILE ? PHASE_WRITE : PHASE_READ];
        *busy = fmax(*busy, ring->turnstile[i].seconds);
    }
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        double busiest = 0;
        for (int device = 0; device < ring->devices; device++)
            busiest = fmax(busiest, ring->busy[device][phase]);
        statistics->busy[phase] += busiest;
    }
    for (int i = 0; i < ring->slot_count; i++)
        text_free(&ring->slots[i].request.encoded);
    for (int i = 0; i <= ring->devices; i++)
        for (int state = 0; state < SLOT_STATES; state++)
            pthread_cond_destroy(&ring->queue[i].reached[state]);
    pthread_cond_destroy(&ring->freed);
    pthread_cond_destroy(&ring->turn);
    pthread_mutex_destroy(&ring->lock);
}

/* No phase may hold every slot, or the others would stand still. */
static int lanes_within(const RingJob *job, int most)
{
    return (int)clamp64(job->slots * team_size(job->engine) * 2 / 3, 1,
                        most ? min64(most, job->threads) : job->threads);
}

int ring_readers(const RingJob *job)
{
    return lanes_within(job, job->most_readers);
}

int ring_writers(const RingJob *job)
{
    return lanes_within(job, job->sink ? job->sink->most_writers : 0);
}

bool ring_run(const RingJob *job, Statistics *statistics, Error *error)
{
    int readers = ring_readers(job);
    int writers = readers_write(job) ? readers : ring_writers(job);
    int devices = team_size(job->engine);
    size_t slots = (size_t)job->slots * (size_t)devices;
    Ring ring = {
        .job = *job,
        .lanes = {readers, 1, job->engine->concurrent ? readers : 1, 1, writers},
        .slots = calloc(slots, sizeof(Slot)),
        .slot_count = (int)slots,
        .devices = devices,
        .tiles_before = statistics->tiles,
        .error = error,
        .statistics = statistics,
    };
    Worker *workers =
        calloc((size_t)readers + (size_t)writers + 2 * (size_t)devices, sizeof *workers);
    Launch *launches = calloc(slots * (size_t)job->plan->most_launches, sizeof *launches);
    Slot **queued = calloc(slots * (size_t)(devices + 1), sizeof(Slot *));
    if (!workers || !launches || !ring.slots || !queued)
        ring.failed = !fail_no_memory(error);
    else if (scheduler_open(&ring.scheduler, job->plan, job->sink, job->engine, job->slots, error))
        run_ring(&ring, workers, launches, queued);
    else
        ring.failed = true;
    free(launches);
    free(workers);
    free(queued);
    scheduler_close(&ring.scheduler);
    free(ring.slots);
    return !ring.failed;
}
