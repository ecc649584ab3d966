#include "pipeline/run/memory.h"

#include "core/number.h"
#include "core/sizes.h"
#include "kernels/team.h"

/* A device needs long transfers to hide each call's cost; the host wants a tile to stay cached. */
#define DEVICE_CHUNK_BYTES (2 * MIB)
#define HOST_CHUNK_BYTES (512 * KIB)
/* Pinning takes half a millisecond a MiB, and a longer ring is no faster. */
#define RING_BYTES (128 * MIB)
#define SMALLEST_MEMORY (64 * KIB)
/* The part of the fixed overhead that lets small chunks work with any --memory. */
#define LENT_BYTES (16 * MIB)
/* A slot's tile and registers, and the stack that a thread touches. */
#define SLOT_OVERHEAD (192 * KIB)
#define THREAD_OVERHEAD (128 * KIB)

enum { FEWEST_SLOTS = 3, SPARE_SLOTS = 4 };
/* Where the device decodes, a transfer stands for more bytes, and a few readers must be at work. */
enum { CODED_CHUNK_FACTOR = 2, FEWEST_CODED_SLOTS = 8 };
/* Tiles get at least one part for so many that chunks take, or they would cut those too often. */
enum { CHUNKS_PER_TILES = 4 };
/* A ring of one slot leaves at least one part in so many of a plan's memory unused. */
enum { YIELDED_SHARE = 12 };

/* Sources whose chunks are of one size share their buffers. */
static int64_t reader_bytes(Source *const *source, int count)
{
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (source[first]->decoding_bytes != source[i]->decoding_bytes)
            first++;
        bytes += first == i ? source[i]->decoding_bytes : 0;
    }
    return bytes;
}

/* Whatever the number of threads. The library makes up one unwritten chunk at a time. */
static int64_t standing_bytes(Source *const *source, int count, const Sink *sink)
{
    int64_t bytes = sink ? sink->standing_bytes + sink->description.bytes : 0;
    int64_t largest = 0;
    for (int i = 0; i < count; i++) {
        bytes += source[i]->standing_bytes;
        largest = max64(largest, source[i]->decoding_bytes / 2);
    }
    return bytes + largest;
}

/* Beside its slot, which has room to encode in only as far as the tile holds whole chunks. */
static int64_t writer_bytes(const Sink *sink, int64_t tile_bytes)
{
    if (!sink || sink->chunks.rank == 0)
        return sink ? sink->coder_bytes : 0;
    int64_t chunk = shape_elements(&sink->chunks) * dtype_size(sink->dtype);
    return sink->coder_bytes + (tile_bytes < chunk ? 4 * chunk : chunk);
}

static bool refuse(const Settings *settings, const Demand *demand, const Sink *sink, int64_t needed,
                   Error *error)
{
    int64_t largest = writer_bytes(sink, 0);
    const char *culprit = NULL;
    bool has_many_files = false;
    for (int i = 0; i < demand->sources; i++) {
        int64_t bytes =
            standing_bytes(&demand->source[i], 1, NULL) + demand->source[i]->decoding_bytes;
        if (bytes > largest) {
            culprit = demand->source[i]->label;
            has_many_files = bytes > LENT_BYTES + 4 * demand->source[i]->decoding_bytes;
        }
        largest = max64(largest, bytes);
    }
    if (sink && sink->description.bytes > largest)
        return memory_refuse(settings, sink->description.file,
                             "attributes or chunks of coordinates", needed, error);
    if (!culprit && sink && sink->standing)
        return memory_refuse(settings, "the output", sink->standing, needed, error);
    return memory_refuse(settings, culprit, has_many_files ? "open files and chunks" : "chunks",
                         needed, error);
}

bool memory_settle(Account *memory, const Settings *settings, const Demand *demand,
                   const Sink *sink, Error *error)
{
    int64_t least = standing_bytes(demand->source, demand->sources, sink) +
                    reader_bytes(demand->source, demand->sources) + writer_bytes(sink, 0);
    *memory = (Account){memory_target(settings), .chunk_bytes = max64(least - LENT_BYTES, 0)};
    if (memory->chunk_bytes == 0)
        return true;
    int64_t needed = memory->chunk_bytes + memory->chunk_bytes / CHUNKS_PER_TILES + SMALLEST_MEMORY;
    if (!settings->memory) {
        int64_t grown = needed + (demand->holds_half ? memory->limit / 2 : 0);
        memory->limit = max64(memory->limit, grown);
        if (grown <= memory_ceiling(settings))
            return true;
    }
    needed *= demand->holds_half ? 2 : 1;
    return (settings->memory && needed <= memory->limit) ||
           refuse(settings, demand, sink, needed, error);
}

/* A device in host memory holds a second copy of every slot there. */
static int second_copies(const Engine *engine)
{
    return engine->asynchronous ? team_in_host_memory(engine) : 0;
}

static bool device_decodes(const RingJob *job)
{
    bool is_coded = false;
    for (int i = 0; i < job->plan->sources; i++)
        is_coded |= source_is_coded(job->plan->source[i]);
    return is_coded && job->engine->decodes;
}

bool memory_allow(Allowance *allowance, const Account *memory, const RingJob *job,
                  const Settings *settings, Error *error)
{
    const Engine *engine = job->engine;
    int64_t device =
        engine->asynchronous ? memory_of_device(settings, engine->memory) : engine->memory;
    if (min64(memory->limit, device) < SMALLEST_MEMORY)
        return fail(error, ERROR_UNAVAILABLE, "%s is too small; a job needs at least %s",
                    memory->limit < device ? "--memory" : "--device-memory",
                    size_text(SMALLEST_MEMORY).text);
    device -= memory->on_device;
    int64_t unheld = account_unheld(memory);
    /* Modest chunks leave the tiles as they are, and cost slots if memory is then short. */
    int64_t rest = unheld - memory->chunk_bytes;
    int64_t host = min64(unheld, rest + rest / (YIELDED_SHARE - 1));
    int64_t ring = min64(host / (team_size(engine) + second_copies(engine)), device);
    *allowance = (Allowance){unheld + LENT_BYTES, host, device, ring / job->plan->ring_share};
    /* Half of the device is left for coded boxes and a slab. */
    if (device_decodes(job))
        allowance->ring = min64(allowance->ring, (second_copies(engine) ? ring : device) / 2);
    return true;
}

Budget memory_budget(const Allowance *allowance, const RingJob *job, const Settings *settings)
{
    const Plan *plan = job->plan;
    const Engine *engine = job->engine;
    int64_t ring = allowance->ring;
    Budget budget = {
        .chunk_bytes = engine->asynchronous ? DEVICE_CHUNK_BYTES : HOST_CHUNK_BYTES,
        .largest_tile = min64(allowance->ring, engine->largest_buffer) / FEWEST_SLOTS,
        .resident = allowance->device - (engine->asynchronous ? ring : 0),
        .largest_buffer = engine->largest_buffer,
        .slabs = allowance->host / plan->ring_share / SLAB_TILE_SHARE * (SLAB_TILE_SHARE - 1),
        .fold_copies = engine->fold_copies,
        .in_host_memory = engine->uses_host_memory,
        .devices = team_size(engine),
        .on_device = engine->asynchronous,
        .decodes = device_decodes(job),
        .threads = job->threads,
        .transform_cost = engine->transform_cost,
    };
    budget.chunk_bytes *= budget.decodes ? CODED_CHUNK_FACTOR : 1;
    if (settings->chunk_bytes)
        budget.chunk_bytes = settings->chunk_bytes;
    budget.spare_host = allowance->host - ring * (budget.devices + second_copies(engine));
    int residents = team_in_host_memory(engine);
    if (residents > 0) {
        budget.resident = min64(budget.resident, budget.spare_host / residents);
        budget.spare_host -= budget.resident * residents;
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

/* What the engine's own buffers take. */
static int64_t work_bytes(const Work *work)
{
    int64_t bytes = work->working_bytes;
    for (int i = 0; i < RESIDENT_BUFFERS; i++)
        bytes += work->resident_bytes[i];
    return bytes;
}

/* The device's side of a slot. */
static int64_t device_slot_bytes(const RingJob *job)
{
    const RingSize *slot = &job->plan->slot;
    return (job->plan->work.has_expansions ? 2 : 1) * slot->input_bytes + slot->output_bytes;
}

/* Lets the device decode if it has the memory. Returns the slots that would then be best. */
static int64_t allow_coded(RingJob *job, const Allowance *allowance, int64_t ring)
{
    Work *work = &job->plan->work;
    int64_t slot = slot_bytes(job->plan, job->sink);
    work->has_expansions = true;
    int64_t fitting = (allowance->device - work_bytes(work) - work->products.scratch_bytes) /
                      max64(device_slot_bytes(job), 1);
    work->has_expansions = fitting >= FEWEST_SLOTS;
    /* Codecs are slow, so an output's need all threads. */
    int64_t room = job->sink && job->sink->encoded_bytes ? ring / 2 : 0;
    return min64(min64(fitting, ring / slot),
                 max64(max64(room, RING_BYTES) / slot, FEWEST_CODED_SLOTS));
}

/* For a device whose readers and writers run no codec. More of them than there are cores would keep
 * the threads that serve the device waiting. */
static void limit_copiers(RingJob *job)
{
    enum { FEWEST_COPIERS = 4, SERVERS_PER_DEVICE = 2 };
    /* Against copying a byte into pages that are ready. */
    static const double COST_OF_READING = 1.6;
    int devices = team_size(job->engine);
    /* Tiles wait for their turn, and then for a writer, so reads into more than half the slots
     * would only come in bursts. */
    job->most_readers = (int)min64(job->most_readers, max64(job->slots * devices / 2, 2));
    /* Other writers may wait for a disk, and then take no core. */
    if (!job->sink->only_copies)
        return;
    double written = (double)job->plan->slot.output_bytes + 1;
    double share = written / (written + COST_OF_READING * (double)job->plan->slot.input_bytes);
    int cores = job->threads - SERVERS_PER_DEVICE * devices;
    int writers = (int)max64((int)(cores * share), FEWEST_COPIERS);
    job->most_writers = job->most_writers ? (int)min64(job->most_writers, writers) : writers;
    job->most_readers =
        (int)min64(job->most_readers, max64(cores - job->most_writers, FEWEST_COPIERS));
}

/* The slots and threads that would be fastest within the ring's share. */
static void size_ring(RingJob *job, const Allowance *allowance)
{
    const Plan *plan = job->plan;
    int devices = team_size(job->engine);
    int copies = job->engine->asynchronous ? 2 * devices : 1;
    int64_t ring = allowance->ring;
    if (plan->slab_bytes > 0)
        ring = min64(ring, (allowance->host / plan->ring_share - plan->slab_bytes) / copies);
    int64_t slot = slot_bytes(plan, job->sink);
    int64_t reader = reader_bytes(plan->source, plan->sources);
    /* Codecs are slow, so with large chunks it pays to keep every thread busy. */
    bool codes = slot + reader > plan->slot.input_bytes + plan->slot.output_bytes;
    int64_t room = plan->computes_slowly
                       ? ring
                       : min64(ring, codes ? max64(ring / 2, RING_BYTES) : RING_BYTES);
    /* Tiles from slabs may be far smaller than chunks, and their writers more than the readers. */
    int64_t fitting = plan->slab_bytes > 0 ? ring / 2 / slot : room / (slot + reader);
    job->plan->work.has_expansions = false;
    if (device_decodes(job) && plan->slab_bytes == 0) {
        int64_t coded = allow_coded(job, allowance, ring);
        fitting = plan->work.has_expansions ? coded : fitting;
    }
    int64_t wanted = clamp64(fitting, FEWEST_SLOTS, 2 * job->threads + SPARE_SLOTS);
    job->slots = (int)min64(wanted, plan->slot.slots);
    job->most_readers = (int)min64((int64_t)job->slots * devices, job->threads);
    job->most_writers = job->sink ? job->sink->most_writers : 0;
    if (job->engine->asynchronous && job->sink && !codes && !plan->work.has_expansions)
        limit_copiers(job);
    if (plan->slab_bytes > 0 && reader > 0)
        job->most_readers =
            (int)clamp64((ring - job->slots * slot) * copies / reader, 1, job->most_readers);
}

/* The host memory that the slots and their threads take. */
static int64_t ring_bytes(const RingJob *job)
{
    const Plan *plan = job->plan;
    int devices = team_size(job->engine);
    int64_t slots = devices * (slot_bytes(plan, job->sink) + SLOT_OVERHEAD) +
                    second_copies(job->engine) * device_slot_bytes(job);
    return job->slots * slots +
           ring_readers(job) * (reader_bytes(plan->source, plan->sources) + THREAD_OVERHEAD) +
           ring_writers(job) * (writer_bytes(job->sink, plan->slot.output_bytes) + THREAD_OVERHEAD);
}

/* The engine's own buffers, as far as they are in host memory. */
static int64_t engine_bytes(const RingJob *job)
{
    const Work *work = &job->plan->work;
    return team_in_host_memory(job->engine) * work_bytes(work) +
           second_copies(job->engine) * work->products.scratch_bytes;
}

void memory_share_out(const Allowance *allowance, RingJob *job, Account *memory)
{
    const Plan *plan = job->plan;
    int64_t *used = memory->used;
    used[USE_SLABS] = plan->slab_bytes;
    used[USE_REUSED] = plan->kept_bytes + engine_bytes(job);
    used[USE_FILES] = standing_bytes(plan->source, plan->sources, job->sink);
    int64_t room = allowance->total - used[USE_SLABS] - used[USE_REUSED] - used[USE_FILES];
    size_ring(job, allowance);
    while (job->slots > 1 && ring_bytes(job) > room)
        job->slots--;
    used[USE_SLOTS] = ring_bytes(job);
    int decoders = 0;
    for (int i = 0; i < plan->sources; i++)
        decoders += plan->source[i]->standing_bytes > 0;
    int64_t share = max64(room - used[USE_SLOTS], 0) / max64(decoders, 1);
    for (int i = 0; i < plan->sources; i++)
        source_allow_cache(plan->source[i], share);
}
