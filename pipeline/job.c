#include "pipeline/job.h"

#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"
#include "kernels/host/engine.h"
#include "pipeline/engine_choice.h"
#include "pipeline/ring.h"

#include <inttypes.h>
#include <stdio.h>

/* A device needs long transfers to hide each call's cost; the host wants a tile to stay cached. */
#define DEVICE_CHUNK_BYTES (2 * MIB)
#define HOST_CHUNK_BYTES (512 * KIB)
/* Pinning takes half a millisecond a MiB, and a longer ring is no faster. */
#define RING_BYTES (128 * MIB)
#define DEFAULT_MEMORY GIB
#define SMALLEST_CACHE (16 * MIB)
#define SMALLEST_MEMORY (64 * KIB)

enum { FEWEST_SLOTS = 3, SPARE_SLOTS = 4, DRIVER_CORES = 4 };

/* How much memory there is for each use. */
typedef struct {
    int64_t host;
    int64_t device; /* for the ring's device side and the resident buffers */
    int64_t ring;
} Allowance;

int64_t job_memory(const Settings *settings)
{
    return settings->memory ? settings->memory : min64(machine_memory() / 2, DEFAULT_MEMORY);
}

int job_threads(const Settings *settings)
{
    return settings->threads ? settings->threads : machine_threads();
}

static bool allow_memory(const Plan *plan, const Engine *engine, const Settings *settings,
                         Allowance *allowance, Error *error)
{
    int64_t host = job_memory(settings);
    int64_t device = engine->memory - engine->memory / 4;
    if (settings->device_memory && engine->asynchronous)
        device = min64(settings->device_memory, engine->memory);
    if (min64(host, device) < SMALLEST_MEMORY)
        return fail(error, ERROR_UNAVAILABLE, "%s is too small; a job needs at least %s",
                    host < device ? "--memory" : "--device-memory",
                    size_text(SMALLEST_MEMORY).text);
    host -= plan->held_bytes;
    /* A device in host memory holds a second copy of every slot there. */
    int64_t ring =
        min64(engine->asynchronous && engine->uses_host_memory ? host / 2 : host, device);
    *allowance = (Allowance){host, device, ring / plan->ring_share};
    return true;
}

static Budget budget_for(const Plan *plan, const Engine *engine, const Settings *settings,
                         const Allowance *allowance)
{
    int64_t ring = allowance->ring;
    Budget budget = {
        .chunk_bytes = engine->asynchronous ? DEVICE_CHUNK_BYTES : HOST_CHUNK_BYTES,
        .largest_tile = min64(allowance->ring, engine->largest_buffer) / FEWEST_SLOTS,
        .resident = allowance->device - (engine->asynchronous ? ring : 0),
        .largest_buffer = engine->largest_buffer,
        .slabs = allowance->host / plan->ring_share / SLAB_TILE_SHARE * (SLAB_TILE_SHARE - 1),
        .fold_copies = engine->fold_copies,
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

/* With what a thread needs to encode from it. */
static int64_t slot_bytes(const Plan *plan, const Sink *sink)
{
    int64_t bytes = max64(plan->slot.input_bytes + plan->slot.output_bytes, 1);
    if (sink)
        bytes += plan->slot.output_bytes / dtype_size(sink->dtype) * sink->encoded_bytes;
    return bytes;
}

static int64_t reader_bytes(const Plan *plan)
{
    int64_t bytes = 0;
    for (int i = 0; i < plan->sources; i++)
        bytes += plan->source[i]->decoding_bytes;
    return bytes;
}

/* Sets the slots and readers, and returns the host memory that they take. */
static int64_t size_ring(RingJob *job, const Allowance *allowance)
{
    const Plan *plan = job->plan;
    int copies = job->engine->asynchronous ? 2 : 1;
    int64_t ring = allowance->ring;
    if (plan->slab_bytes > 0)
        ring = min64(ring, (allowance->host / plan->ring_share - plan->slab_bytes) / copies);
    int64_t slot = slot_bytes(plan, job->sink);
    int64_t reader = reader_bytes(plan);
    /* Codecs are slow, so with large chunks it pays to keep every thread busy. */
    bool codes = slot + reader > plan->slot.input_bytes + plan->slot.output_bytes;
    int64_t room = min64(ring, codes ? max64(ring / 2, RING_BYTES) : RING_BYTES);
    /* Tiles from slabs may be far smaller than chunks, and their writers more than the readers. */
    int64_t fitting = plan->slab_bytes > 0 ? ring / 2 / slot : room / (slot + reader);
    int64_t wanted = clamp64(fitting, FEWEST_SLOTS, 2 * job->threads + SPARE_SLOTS);
    job->slots = (int)min64(wanted, plan->slot.slots);
    job->most_readers = (int)min64(job->slots, job->threads);
    if (plan->slab_bytes > 0 && reader > 0)
        job->most_readers =
            (int)clamp64((ring - job->slots * slot) * copies / reader, 1, job->most_readers);
    return job->slots * slot * copies + job->most_readers * reader;
}

/* What the ring and the plan leave goes to chunks that several tiles share. */
static void share_out_caches(const Plan *plan, const Engine *engine, int64_t spare)
{
    spare -= plan->slab_bytes + plan->kept_bytes;
    for (int i = 0; engine->uses_host_memory && i < RESIDENT_BUFFERS; i++)
        spare -= plan->work.resident_bytes[i];
    if (engine->uses_host_memory && engine->asynchronous)
        spare -= plan->work.products.scratch_bytes;
    int decoders = 0;
    for (int i = 0; i < plan->sources; i++)
        decoders += plan->source[i]->decoding_bytes > 0;
    int64_t share = spare / max64(decoders, 1);
    for (int i = 0; i < plan->sources; i++)
        source_allow_cache(plan->source[i], max64(share, SMALLEST_CACHE));
}

static bool stream(RingJob *job, const Settings *settings, Statistics *statistics, Error *error)
{
    Plan *plan = job->plan;
    Engine *engine = job->engine;
    const Observer *observer = job->observer;
    Allowance allowance;
    if (!allow_memory(plan, engine, settings, &allowance, error))
        return false;
    Budget budget = budget_for(plan, engine, settings, &allowance);
    if (!plan->ops->arrange(plan, job->sink, &budget, error))
        return false;
    RingSize ring = plan->slot;
    int64_t ring_bytes = size_ring(job, &allowance);
    ring.slots = job->slots;
    if (ring.slots == 0)
        return true;
    if (!engine->ops->prepare(engine, &plan->work, ring, error))
        return false;

    share_out_caches(plan, engine, allowance.host - ring_bytes);
    char text[sizeof plan->notes + 64];
    snprintf(text, sizeof text, "%s; %d slots of %s", plan->notes, ring.slots,
             size_text(ring.input_bytes + ring.output_bytes).text);
    observer->note(observer->context, "plan", text);
    if (engine->notes[0])
        observer->note(observer->context, "kernel", engine->notes);
    return ring_run(job, statistics, error);
}

bool job_open(Job *job, const Demand *demand, Settings settings, const Observer *observer,
              Error *error)
{
    bool threads_given = settings.threads > 0;
    settings.threads = job_threads(&settings);
    Reason reason;
    Engine *engine = choose_engine(demand, &settings, &reason, error);
    *job = (Job){settings, observer, engine, .progress_after = 1};
    if (!engine)
        return false;
    /* A driver waits by spinning, so it needs cores that readers and writers leave alone. */
    if (!threads_given && engine->asynchronous)
        job->settings.threads -= (int)min64(settings.threads / 4, DRIVER_CORES);
    char text[sizeof engine->device + sizeof reason.text + 8];
    snprintf(text, sizeof text, "%s (%s)", engine->device, reason.text);
    observer->note(observer->context, "device", text);
    job->statistics.engine = engine->name;
    memcpy(job->statistics.device, engine->device, sizeof job->statistics.device);
    return true;
}

static int64_t count_wanted_chunks(const Source *source)
{
    const Source *decoder = source->decoder ? source->decoder : source;
    Selection wanted =
        decoder->wanted ? *decoder->wanted : selection_of(&(Box){.size = decoder->shape}, NULL);
    return chunks_touched(&wanted, &decoder->storage.chunks);
}

static void count_decodings(Job *job, const Plan *plan, Source *source)
{
    int64_t decoded = source_count_decoded(source);
    job->statistics.chunks_decoded += decoded;
    int64_t chunks = decoded > 0 && plan->cuts_chunks ? count_wanted_chunks(source) : decoded;
    if (decoded <= chunks)
        return;
    Text text = {0};
    text_printf(&text,
                "%s: its %" PRId64
                " chunks were decoded %.2f times each on average; more --memory would spare that",
                source->label, chunks, (double)decoded / (double)chunks);
    job->observer->note(job->observer->context, "chunks", text_string(&text));
    text_free(&text);
}

bool job_run(Job *job, Plan *plan, Sink *sink, Error *error)
{
    bool reads_input = false;
    for (int i = 0; i < plan->sources; i++)
        reads_input |= !source_is_scratch(plan->source[i]);
    job->statistics.passes += reads_input;
    /* Putting finished reductions in their place is not worth a kernel. */
    Engine *helper = NULL;
    if (!reads_input && job->engine->asynchronous &&
        !(helper = host_engine_open(job->settings.threads, error)))
        return false;
    RingJob ring = {plan,
                    helper ? helper : job->engine,
                    sink,
                    .threads = job->settings.threads,
                    .observer = job->observer,
                    .progress_before = job->progress_before,
                    .progress_after = job->progress_after};
    bool done = stream(&ring, &job->settings, &job->statistics, error);
    if (helper)
        helper->ops->close(helper);
    for (int i = 0; done && i < plan->sources; i++) {
        count_decodings(job, plan, plan->source[i]);
        done = source_finish(plan->source[i], error);
    }
    return done;
}

void job_close(Job *job)
{
    if (job->engine)
        job->engine->ops->close(job->engine);
    job->engine = NULL;
}
