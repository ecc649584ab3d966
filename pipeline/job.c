#include "pipeline/job.h"

#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"
#include "pipeline/engine_choice.h"
#include "pipeline/ring.h"

#include <stdio.h>

/* A device needs long transfers to hide each call's cost; the host wants a tile to stay cached. */
#define DEVICE_CHUNK_BYTES (2 * MIB)
#define HOST_CHUNK_BYTES (512 * KIB)
/* Pinning takes half a millisecond a MiB, and a longer ring is no faster. */
#define RING_BYTES (128 * MIB)
#define DEFAULT_MEMORY GIB
#define SMALLEST_MEMORY (64 * KIB)

enum { FEWEST_SLOTS = 3, SPARE_SLOTS = 4, DRIVER_CORES = 4 };

/* How much memory there is for each use. */
typedef struct {
    int64_t host;
    int64_t device; /* for the ring's device side and the resident buffers */
    int64_t ring;
} Allowance;

static bool allow_memory(const Plan *plan, const Engine *engine, const Settings *settings,
                         Allowance *allowance, Error *error)
{
    int64_t host =
        settings->memory ? settings->memory : min64(machine_memory() / 2, DEFAULT_MEMORY);
    int64_t device = engine->memory - engine->memory / 4;
    if (settings->device_memory && engine->asynchronous)
        device = min64(settings->device_memory, engine->memory);
    if (min64(host, device) < SMALLEST_MEMORY)
        return fail(error, ERROR_UNAVAILABLE, "%s is too small; a job needs at least %s",
                    host < device ? "--memory" : "--device-memory",
                    size_text(SMALLEST_MEMORY).text);
    /* A device in host memory holds a second copy of every slot there. */
    int64_t ring =
        min64(engine->asynchronous && engine->uses_host_memory ? host / 2 : host, device);
    *allowance = (Allowance){host, device, plan->work.has_products ? ring / 8 : ring};
    return true;
}

static Budget budget_for(const Engine *engine, const Settings *settings, const Allowance *allowance)
{
    int64_t ring = allowance->ring;
    Budget budget = {
        .chunk_bytes = engine->asynchronous ? DEVICE_CHUNK_BYTES : HOST_CHUNK_BYTES,
        .largest_tile = min64(allowance->ring, engine->largest_buffer) / FEWEST_SLOTS -
                        (int64_t)MAX_READS * READ_ALIGNMENT,
        .resident = allowance->device - (engine->asynchronous ? ring : 0),
        .largest_buffer = engine->largest_buffer,
    };
    if (settings->chunk_bytes)
        budget.chunk_bytes = settings->chunk_bytes;
    budget.spare_host = allowance->host - ring;
    if (engine->uses_host_memory) {
        budget.spare_host -= engine->asynchronous ? ring : 0;
        budget.resident = min64(budget.resident, budget.spare_host);
        budget.spare_host -= budget.resident;
    }
    return budget;
}

static int count_slots(const Plan *plan, const Sink *sink, const Settings *settings,
                       const Allowance *allowance)
{
    int64_t bytes = max64(plan->slot.input_bytes + plan->slot.output_bytes, 1);
    if (sink)
        bytes += plan->slot.output_bytes / dtype_size(sink->dtype) * sink->encoded_bytes;
    int64_t wanted = clamp64(min64(allowance->ring, RING_BYTES) / bytes, FEWEST_SLOTS,
                             2 * settings->threads + SPARE_SLOTS);
    return (int)min64(wanted, plan->slot.slots);
}

static bool stream(RingJob *job, const Settings *settings, Statistics *statistics, Error *error)
{
    Plan *plan = job->plan;
    Engine *engine = job->engine;
    const Observer *observer = job->observer;
    Allowance allowance;
    if (!allow_memory(plan, engine, settings, &allowance, error))
        return false;
    Budget budget = budget_for(engine, settings, &allowance);
    if (!plan->ops->arrange(plan, job->sink, &budget, error))
        return false;
    RingSize ring = plan->slot;
    ring.slots = job->slots = count_slots(plan, job->sink, settings, &allowance);
    if (ring.slots == 0)
        return true;
    if (!engine->ops->prepare(engine, &plan->work, ring, error))
        return false;

    char text[sizeof plan->notes + 64];
    snprintf(text, sizeof text, "%s; %d slots of %s", plan->notes, ring.slots,
             size_text(ring.input_bytes + ring.output_bytes).text);
    observer->note(observer->context, "plan", text);
    if (engine->notes[0])
        observer->note(observer->context, "kernel", engine->notes);
    return ring_run(job, statistics, error);
}

static void announce(const Engine *engine, const char *reason, const Observer *observer,
                     Statistics *statistics)
{
    char text[sizeof engine->device + 128];
    snprintf(text, sizeof text, "%s (%s)", engine->device, reason);
    observer->note(observer->context, "device", text);
    statistics->engine = engine->name;
    memcpy(statistics->device, engine->device, sizeof statistics->device);
}

bool job_run(Plan *plan, Sink *sink, Settings settings, const Observer *observer,
             Statistics *statistics, Error *error)
{
    *statistics = (Statistics){0};
    bool threads_given = settings.threads > 0;
    if (!threads_given)
        settings.threads = machine_threads();
    RingJob job = {.plan = plan, .sink = sink, .observer = observer};
    const char *reason;
    job.engine = choose_engine(plan, &settings, &reason, error);
    bool done = job.engine != NULL;
    if (done) {
        /* A driver waits by spinning, so it needs cores that readers and writers leave alone. */
        if (!threads_given && job.engine->asynchronous)
            settings.threads -= (int)min64(settings.threads / 4, DRIVER_CORES);
        job.threads = settings.threads;
        announce(job.engine, reason, observer, statistics);
        done = stream(&job, &settings, statistics, error);
        job.engine->ops->close(job.engine);
    }
    for (int i = 0; done && i < plan->sources; i++)
        done = source_finish(plan->source[i], error);
    return done;
}
