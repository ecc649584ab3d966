/* Readers each take a free slot and the plan's next tile, and fill the slot in place. Each device's
 * submitter starts its tiles in order, unless the engine is concurrent, when each reader starts its
 * own. Each device's collector waits for them in order, and hands them on in the plan's order where
 * that matters, so that sums and faults do not depend on timing. Writers drain the slots, into the
 * sink or the plan, and free them; but a reader that has computed its tile also writes it, if that
 * is only a copy. */
#include "pipeline/run/ring.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "core/thread.h"
#include "kernels/team.h"
#include "pipeline/run/coded_tiles.h"
#include "pipeline/run/engine_notes.h"
#include "pipeline/run/faults.h"
#include "pipeline/run/ring_reading.h"

#include <stdlib.h>

typedef struct {
    Ring *ring;
    int lane;
    pthread_t thread;
} Worker;

static bool absorb_tile(Ring *ring, int lane, Slot *slot, Error *error)
{
    Plan *plan = ring->job.plan;
    char *output = ring->job.engine->ops->slot_memory(ring->job.engine, slot->index, BUFFER_OUTPUT);
    double start = clock_seconds();
    if (!plan->ops->absorb(plan, &slot->tile, output, error))
        return false;
    if (!plan->absorbs_fast)
        ring_record(ring, (Span){PHASE_WRITE, lane, slot->number, {start, clock_seconds()}});
    return true;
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
            ring_record(ring, (Span){PHASE_WRITE, worker->lane, slot->number, time});
        if (!ring_enter(ring, slot, SINK_TURNSTILE))
            return false;
        time.start = clock_seconds();
    }
    if (!sink_write(sink, &slot->request, error))
        return false;
    time.end = clock_seconds();
    if (sink->sequential)
        ring_leave(ring, SINK_TURNSTILE, time);
    ring_record(ring, (Span){PHASE_WRITE, worker->lane, slot->number, time});
    return true;
}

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
    if (!ring_await_collected(ring, slot->tile.after))
        return false;
    double start = clock_seconds();
    if (!engine->ops->start(engine, slot->index, &slot->tile.step, error))
        return false;
    if (!engine->asynchronous)
        ring_record(ring,
                    (Span){PHASE_KERNEL, worker->lane, slot->number, {start, clock_seconds()}});
    if (readers_write(&ring->job) && slot->tile.step.output_bytes > 0 &&
        !write_tile(worker, slot, error))
        return false;
    ring_pass_on(ring, slot, SLOT_STARTED);
    return true;
}

static void *run_reader(void *argument)
{
    const Worker *worker = argument;
    Ring *ring = worker->ring;
    Error error = {0};
    for (Slot *slot; (slot = ring_claim_tile(ring));) {
        bool concurrent = ring->job.engine->concurrent;
        if (!ring_read_tile(ring, worker->lane, slot, &error) ||
            (concurrent && !start_tile(worker, slot, &error)))
            ring_stop(ring, &error);
        else if (!concurrent)
            ring_pass_on(ring, slot, SLOT_READ);
    }
    return NULL;
}

static void *run_submitter(void *argument)
{
    const Worker *worker = argument;
    Queue *queue = &worker->ring->queue[worker->lane];
    Error error = {0};
    int64_t next = 0;
    for (Slot *slot; (slot = ring_take_next(worker->ring, queue, &next, SLOT_READ));)
        if (!start_tile(worker, slot, &error))
            ring_stop(worker->ring, &error);
    return NULL;
}

static bool collect_tile(Ring *ring, Slot *slot, Error *error)
{
    Engine *engine = ring->job.engine;
    Plan *plan = ring->job.plan;
    Tile *tile = &slot->tile;
    Outcome outcome;
    if (!engine->ops->finish(engine, slot->index, &outcome, error) ||
        (ring->devices > 1 && !ring_await_turn(ring, slot, &outcome)))
        return false;
    if (outcome.is_damaged)
        return fail_for_damage(plan, tile, error);
    if (outcome.fault != FAULT_NONE)
        return fail_for_outcome(plan, tile, &outcome, error);
    ring_record(ring, (Span){PHASE_UPLOAD, tile->device, slot->number, outcome.upload});
    ring_record(ring, (Span){PHASE_KERNEL, tile->device, slot->number, outcome.kernel});
    ring_record(ring, (Span){PHASE_DOWNLOAD, tile->device, slot->number, outcome.download});
    slot->ticket[SINK_TURNSTILE] = NO_TICKET;
    /* Only the collector whose turn it is comes in here. */
    if (ring->scheduler.in_order && tile->step.output_bytes > 0) {
        slot->ticket[SINK_TURNSTILE] = ring->turnstile[SINK_TURNSTILE].issued++;
        if (plan->ops->admit)
            plan->ops->admit(plan, tile);
        if (plan->absorbs_fast && !absorb_tile(ring, 0, slot, error))
            return false;
    }
    ring_pass_on(ring, slot, has_writers(&ring->job) ? SLOT_COMPUTED : SLOT_FREE);
    return true;
}

static void *run_collector(void *argument)
{
    const Worker *worker = argument;
    Queue *queue = &worker->ring->queue[worker->lane];
    Error error = {0};
    int64_t next = 0;
    for (Slot *slot; (slot = ring_take_next(worker->ring, queue, &next, SLOT_STARTED));)
        if (!collect_tile(worker->ring, slot, &error))
            ring_stop(worker->ring, &error);
    return NULL;
}

static void *run_writer(void *argument)
{
    const Worker *worker = argument;
    Ring *ring = worker->ring;
    Error error = {0};
    Queue *queue = &ring->queue[ring->devices];
    for (Slot *slot; (slot = ring_take_next(ring, queue, &ring->next_to_write, SLOT_COMPUTED));) {
        const Step *step = &slot->tile.step;
        if (step->output_bytes == 0 || step->copy_out || write_tile(worker, slot, &error))
            ring_pass_on(ring, slot, SLOT_FREE);
        else
            ring_stop_at(ring, slot->ticket[SINK_TURNSTILE], &error);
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
        ring_stop(ring, &error);
    }
    return started;
}

/* A device may still be building its kernels when the first tiles are read. */
static void await_kernels(Ring *ring)
{
    Error error = {0};
    if (!engine_await(ring->job.engine, &error)) {
        ring_stop(ring, &error);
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

/* A stream that is read or written one tile at a time may keep its phase busier than any lane. */
static void add_busy_times(Ring *ring)
{
    for (int i = 0; i < TURNSTILES; i++) {
        double *busy = &ring->busy[0][i == SINK_TURNSTILE ? PHASE_WRITE : PHASE_READ];
        *busy = fmax(*busy, ring->turnstile[i].seconds);
    }
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        double busiest = 0;
        for (int device = 0; device < ring->devices; device++)
            busiest = fmax(busiest, ring->busy[device][phase]);
        ring->statistics->busy[phase] += busiest;
    }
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
    return lanes_within(job, job->most_writers);
}

bool ring_run(const RingJob *job, Statistics *statistics, Error *error)
{
    int readers = ring_readers(job);
    int writers = readers_write(job) ? readers : ring_writers(job);
    Ring ring = {
        .job = *job,
        .lanes = {readers, 1, job->engine->concurrent ? readers : 1, 1, writers},
        .tiles_before = statistics->tiles,
        .error = error,
        .statistics = statistics,
    };
    size_t threads = (size_t)readers + (size_t)writers + 2 * (size_t)team_size(job->engine);
    Worker *workers = ring_open(&ring, error) ? allocate(threads * sizeof *workers, error) : NULL;
    if (workers) {
        if (statistics->streaming.start == 0)
            statistics->streaming.start = clock_seconds();
        run_phases(&ring, workers);
        statistics->streaming.end = clock_seconds();
        add_busy_times(&ring);
    }
    bool done = workers && !ring.failed;
    free(workers);
    ring_close(&ring);
    return done;
}
