#include "pipeline/graph/keeping.h"

#include "core/sizes.h"
#include "pipeline/graph/temporary_layout.h"

/* What `auto` assumes of a GPU, before it has opened one. */
#define USUAL_GPU_BYTES (16 * GIB)

/* A stage that cannot work in little memory may need so many times as much on a device as on the
 * host. No temporary takes that from it. */
enum { DEVICE_NEED_FACTOR = 16 };

static const PlannedStage *last_reader_of(const Planner *planner, const PlannedStage *planned)
{
    return &planner->stage[min64(planned->last_reader, planner->stages - 1)];
}

/* Whether only the engine writes and reads the stage's temporary. The host could too, but would
 * wait for the device at every run of elements. */
static bool suits_device(const Planner *planner, const PlannedStage *planned, int64_t device_bytes)
{
    const Temporary *temporary = planned->temporary;
    if (planned->stage->demand.passes == 0 || planned->stage->finishes_on_host ||
        temporary_bytes(temporary) == 0)
        return false;
    for (const PlannedStage *own = planned; own <= last_reader_of(planner, planned); own++) {
        const Demand *demand = &own->stage->demand;
        if (demand->host_bytes > device_bytes / DEVICE_NEED_FACTOR)
            return false;
        for (int i = 0; i < demand->sources; i++)
            if (temporary_lies_behind(temporary, demand->source[i]) &&
                (demand->passes == 0 || !source_place(demand->source[i], &(Placement){0})))
                return false;
    }
    return true;
}

/* As if the stage read each of its sources once. */
static double bytes_read_from(const Temporary *temporary, const Demand *demand)
{
    double bytes = 0;
    for (int i = 0; i < demand->sources; i++)
        if (temporary_lies_behind(temporary, demand->source[i]))
            bytes += (double)shape_elements(&demand->source[i]->shape) *
                     dtype_size(temporary->source.dtype);
    return fmin(bytes, demand->bytes_read);
}

void keeping_foresee(const Planner *planner, Demand *demand)
{
    const Settings *settings = planner->graph->rules.settings;
    int64_t device_bytes = memory_of_device(settings, USUAL_GPU_BYTES);
    int64_t room = device_bytes / TEMPORARY_SHARE;
    int64_t freed[MAX_STAGES] = {0}; /* after each stage */
    for (int i = 0; i < planner->stages; room += freed[i++]) {
        const PlannedStage *planned = &planner->stage[i];
        if (!planned->temporary)
            continue;
        /* A product that is folded takes no room, and never leaves the device. */
        int64_t bytes = planned->feeds ? 0 : temporary_bytes(planned->temporary);
        if (!planned->feeds && (bytes > room || !suits_device(planner, planned, device_bytes)))
            continue;
        const PlannedStage *last = last_reader_of(planner, planned);
        room -= bytes;
        freed[last - planner->stage] += bytes;
        demand->written_on_device += planned->stage->demand.bytes_written;
        for (const PlannedStage *reader = planned + 1; reader <= last; reader++)
            demand->read_on_device += bytes_read_from(planned->temporary, &reader->stage->demand);
    }
}

/* NULL if it does not belong there, or the device has no room after all. */
static RemoteBuffer *hold_on_device(const Planner *planner, const PlannedStage *planned, Job *job)
{
    Engine *engine = job->engine;
    int64_t bytes = temporary_bytes(planned->temporary);
    int64_t device_bytes = memory_of_device(&job->settings, engine->memory);
    int64_t room = device_bytes / TEMPORARY_SHARE - job->memory.on_device;
    if (engine->uses_host_memory)
        room = min64(room, account_room_for_temporaries(&job->memory));
    bool fits =
        engine->ops->hold && !job->spares_device && bytes <= min64(room, engine->largest_buffer);
    return fits && suits_device(planner, planned, device_bytes)
               ? engine->ops->hold(engine, bytes, &(Error){0})
               : NULL;
}

static void book(const Temporary *temporary, Job *job, int sign)
{
    int64_t on_device = temporary->sink.remote ? temporary->sink.remote->bytes : 0;
    job->memory.on_device += sign * on_device;
    job->memory.used[USE_TEMPORARIES] +=
        sign * (temporary->memory + (job->engine->uses_host_memory ? on_device : 0));
}

bool keeping_allocate(const Planner *planner, const PlannedStage *planned, Job *job, Error *error)
{
    Temporary *temporary = planned->temporary;
    RemoteBuffer *buffer = hold_on_device(planner, planned, job);
    int64_t room = account_room_for_temporaries(&job->memory);
    if (!buffer && temporary_bytes(temporary) > room)
        temporary_set_chunks(temporary, temporary_layout(planned, account_unheld(&job->memory)));
    if (buffer)
        temporary_adopt(temporary, buffer);
    else if (!temporary_allocate(temporary, room, error))
        return false;
    book(temporary, job, 1);
    return true;
}

void keeping_release(Temporary *temporary, Job *job)
{
    book(temporary, job, -1);
    temporary_release(temporary);
}

const char *keeping_place(const Temporary *temporary)
{
    return temporary->sink.remote ? "on the device" : temporary->memory ? "in memory" : "in TMPDIR";
}
