#include "pipeline/run/ring_slots.h"

#include "kernels/team.h"

#include <stdlib.h>

static void wake_all(Ring *ring)
{
    for (int i = 0; i <= ring->devices; i++)
        for (int state = 0; state < SLOT_STATES; state++)
            pthread_cond_broadcast(&ring->queue[i].reached[state]);
    pthread_cond_broadcast(&ring->freed);
    pthread_cond_broadcast(&ring->turn);
}

void ring_stop_at(Ring *ring, int64_t ticket, const Error *error)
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

void ring_stop(Ring *ring, const Error *error)
{
    ring_stop_at(ring, NO_TICKET, error);
}

void ring_record(Ring *ring, Span span)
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

void ring_pass_on(Ring *ring, Slot *slot, SlotState state)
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

Slot *ring_take_next(Ring *ring, Queue *queue, int64_t *next, SlotState state)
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

bool ring_enter(Ring *ring, const Slot *slot, int turnstile)
{
    pthread_mutex_lock(&ring->lock);
    while (!ring->failed && ring->turnstile[turnstile].served != slot->ticket[turnstile])
        pthread_cond_wait(&ring->turn, &ring->lock);
    bool entered = !ring->failed;
    pthread_mutex_unlock(&ring->lock);
    return entered;
}

void ring_leave(Ring *ring, int turnstile, Interval held)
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

Slot *ring_claim_tile(Ring *ring)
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

bool ring_await_collected(Ring *ring, int64_t tiles)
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

/* Whether some device has yet to hand on a tile of a part before this one. */
static bool has_earlier_part(const Ring *ring, int64_t part)
{
    for (int i = 0; i < ring->devices; i++) {
        const Queue *queue = &ring->queue[i];
        const DeviceLoad *device = &ring->scheduler.device[i];
        int64_t next = ring->collected_from[i];
        if (next < queue->length ? queue->slot[next % ring->slot_count]->part < part
                                 : device->open > 0 && device->part[0] < part)
            return true;
    }
    return false;
}

bool ring_await_turn(Ring *ring, const Slot *slot, const Outcome *outcome)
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

void ring_count_read(Ring *ring, const Slot *slot, int64_t bytes, bool was_cut_short)
{
    bool computes = slot->tile.step.launches > 0;
    pthread_mutex_lock(&ring->lock);
    ring->scheduler.ended |= was_cut_short;
    ring->statistics->bytes_read += bytes;
    ring->statistics->tiles += computes;
    ring->statistics->share[ring->job.first_device + slot->tile.device].tiles += computes;
    pthread_mutex_unlock(&ring->lock);
}

bool ring_open(Ring *ring, Error *error)
{
    const RingJob *job = &ring->job;
    ring->devices = team_size(job->engine);
    ring->slot_count = job->slots * ring->devices;
    pthread_mutex_init(&ring->lock, NULL);
    pthread_cond_init(&ring->turn, NULL);
    pthread_cond_init(&ring->freed, NULL);
    for (int i = 0; i <= ring->devices; i++)
        for (int state = 0; state < SLOT_STATES; state++)
            pthread_cond_init(&ring->queue[i].reached[state], NULL);

    size_t slots = (size_t)ring->slot_count;
    ring->slots = calloc(slots, sizeof(Slot));
    ring->launches = calloc(slots * (size_t)job->plan->most_launches, sizeof(Launch));
    ring->queue[0].slot = calloc(slots * (size_t)(ring->devices + 1), sizeof(Slot *));
    if (!ring->slots || !ring->launches || !ring->queue[0].slot)
        return fail_no_memory(error);
    for (int i = 1; i <= ring->devices; i++)
        ring->queue[i].slot = ring->queue[i - 1].slot + slots;
    for (int i = 0; i < ring->slot_count; i++) {
        ring->slots[i].index = i;
        ring->slots[i].tile.device = i % ring->devices;
        ring->slots[i].tile.step.launch = ring->launches + i * job->plan->most_launches;
    }
    return scheduler_open(&ring->scheduler, job->plan, job->sink, job->engine, job->slots, error);
}

void ring_close(Ring *ring)
{
    for (int i = 0; ring->slots && i < ring->slot_count; i++)
        text_free(&ring->slots[i].request.encoded);
    for (int i = 0; i <= ring->devices; i++)
        for (int state = 0; state < SLOT_STATES; state++)
            pthread_cond_destroy(&ring->queue[i].reached[state]);
    pthread_cond_destroy(&ring->freed);
    pthread_cond_destroy(&ring->turn);
    pthread_mutex_destroy(&ring->lock);
    scheduler_close(&ring->scheduler);
    free(ring->queue[0].slot);
    free(ring->launches);
    free(ring->slots);
}
