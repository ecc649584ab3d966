/* Taking whichever slot is free would run at the slowest device's pace: tiles that leave in order
 * hold their slots about equally long, and the last part to finish ends the job. */
#include "pipeline/run/scheduler.h"

#include "kernels/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A new time counts for one part in so many. */
enum { SMOOTHING = 4 };
/* A device that gets nothing is tried again when that costs one part in so many of the time. */
enum { TRIAL_SHARE = 50 };
/* For a driver whose clock is too coarse to time a tile. */
#define SHORTEST_SECONDS 1e-6

bool scheduler_open(Scheduler *self, const Plan *plan, const Sink *sink, Engine *engine, int slots,
                    Error *error)
{
    *self = (Scheduler){team_size(engine), engine->lead, slots,
                        .in_order = !plan->has_long_parts || !sink || sink->sequential,
                        .parts = plan->has_long_parts ? plan->parts : 0};
    for (int i = 0; i < self->devices; i++) {
        DeviceLoad *device = &self->device[i];
        Engine *member = team_member(engine, i);
        if (!(device->free = allocate((size_t)slots * sizeof(int), error)))
            return false;
        for (int slot = 0; slot < slots; slot++)
            device->free[slot] = slot * self->devices + i;
        /* One of a few long parts can take an unknown device longer than all take the lead. */
        device->may_try = !plan->has_long_parts || plan->parts >= TRIAL_SHARE ||
                          strcmp(member->device, engine->device) == 0;
        if (self->devices > 1 && plan->ops->estimate &&
            !plan->ops->estimate(plan, member, &device->seconds, error))
            return false;
    }
    return true;
}

void scheduler_close(Scheduler *self)
{
    for (int i = 0; i < self->devices; i++)
        free(self->device[i].free);
}

static bool is_due_a_trial(const DeviceLoad *device)
{
    return device->backlog == 0 &&
           (device->seconds > 0 ? device->idle > TRIAL_SHARE * device->seconds : device->may_try);
}

static double finishing_seconds(const DeviceLoad *device)
{
    return (device->backlog + 1) * device->seconds;
}

/* Whether the device would finish one more part before the others came to wait for it. */
static bool keeps_pace(const Scheduler *self, const DeviceLoad *own)
{
    const DeviceLoad *lead = &self->device[self->lead];
    if (own->seconds == 0 || lead->seconds == 0)
        return own == lead;
    double parts = (double)(self->parts - self->begun);
    double speed = 0;
    double soonest = HUGE_VAL;
    for (const DeviceLoad *other = self->device; other < self->device + self->devices; other++) {
        if (other == own || other->seconds == 0)
            continue;
        parts += other->backlog;
        speed += 1 / other->seconds;
        soonest = fmin(soonest, finishing_seconds(other));
    }
    /* Where they may overtake it, they wait only once they have done all that is left. */
    return finishing_seconds(own) <= soonest ||
           (!self->in_order && finishing_seconds(own) <= parts / speed);
}

/* The device that begins the next part now, if any. */
static DeviceLoad *begin_part(Scheduler *self)
{
    DeviceLoad *best = NULL;
    for (int i = 0; i < self->devices; i++) {
        DeviceLoad *device = &self->device[(self->lead + i) % self->devices];
        if ((device->open > 0 && !device->overlaps) || device->held == self->slots)
            continue;
        if (is_due_a_trial(device)) {
            device->on_trial = true;
            best = device;
            break;
        }
        if (keeps_pace(self, device) &&
            (!best || finishing_seconds(device) < finishing_seconds(best)))
            best = device;
    }
    if (!best)
        return NULL;
    for (int i = 0; i < self->devices; i++)
        self->device[i].idle += best->seconds;
    best->idle = 0;
    best->backlog++;
    return best;
}

/* The device in the middle of a part that is nearest to running out of tiles, if any has room. */
static DeviceLoad *continue_part(Scheduler *self)
{
    DeviceLoad *best = NULL;
    for (DeviceLoad *device = self->device; device < self->device + self->devices; device++)
        if (device->open > 0 && device->held < (best ? best->held : self->slots))
            best = device;
    return best;
}

int scheduler_take(Scheduler *self, bool *begins)
{
    DeviceLoad *device = self->ended ? NULL : begin_part(self);
    *begins = device != NULL;
    device = device ? device : continue_part(self);
    return device ? device->free[device->held++] : -1;
}

int64_t scheduler_note(Scheduler *self, const Tile *tile)
{
    DeviceLoad *device = &self->device[tile->device];
    if (tile->begins) {
        device->part[device->open++] = self->begun++;
        self->ended |= self->begun == self->parts;
    }
    int64_t part = device->part[0];
    device->overlaps = tile->overlaps;
    if (!tile->continues) {
        device->part[0] = device->part[1];
        device->open--;
    }
    return part;
}

void scheduler_give_back(Scheduler *self, int slot, const Tile *tile)
{
    DeviceLoad *device = &self->device[tile->device];
    device->free[--device->held] = slot;
    device->backlog -= !tile->continues;
}

bool scheduler_is_done(const Scheduler *self)
{
    bool done = self->ended;
    for (int i = 0; done && i < self->devices; i++)
        done = self->device[i].open == 0;
    return done;
}

static double length_of(Interval time)
{
    return time.end - time.start;
}

void scheduler_time(Scheduler *self, const Tile *tile, const Outcome *outcome)
{
    DeviceLoad *device = &self->device[tile->device];
    /* The three overlap from tile to tile, so the longest sets the pace. */
    if (tile->step.launches > 0)
        device->spent += fmax(fmax(length_of(outcome->upload), length_of(outcome->download)),
                              fmax(length_of(outcome->kernel), SHORTEST_SECONDS));
    if (tile->continues || device->spent == 0)
        return;
    /* A first launch is slow, so a device is first judged by the better of two parts. */
    if (device->samples == 0)
        device->first_sample = device->spent;
    else if (device->samples == 1)
        device->seconds = fmin(device->first_sample, device->spent);
    else
        device->seconds += (device->spent - device->seconds) / (device->on_trial ? 1 : SMOOTHING);
    device->samples += device->samples < 2;
    device->on_trial = false;
    device->spent = 0;
}
