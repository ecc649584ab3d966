#include "pipeline/run/job.h"

#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"
#include "formats/chunks/buffer_pool.h"
#include "kernels/host/engine.h"
#include "kernels/team.h"
#include "pipeline/run/engine_choice.h"
#include "pipeline/run/engine_notes.h"
#include "pipeline/run/ring.h"
#include "pipeline/run/spool.h"

#include <inttypes.h>
#include <stdio.h>

enum { DRIVER_CORES = 4 };

int job_threads(const Settings *settings)
{
    return settings->threads ? settings->threads : machine_threads();
}

/* Why a team could not share the plan, as far as is known yet; or NULL. */
static const char *why_unshared(const Plan *plan)
{
    /* A stream is read once and in order, but devices read for their parts side by side. */
    for (int i = 0; plan->has_long_parts && i < plan->sources; i++)
        if (plan->source[i]->sequential)
            return "a stream fixes the order";
    return plan->has_long_parts && plan->parts == 1 ? "the result is one block" : NULL;
}

/* Leaves such a plan to the fastest member. */
static void narrow_team(RingJob *job)
{
    const char *why = why_unshared(job->plan);
    if (!why || team_size(job->engine) == 1)
        return;
    job->first_device = job->engine->lead;
    job->engine = team_member(job->engine, job->engine->lead);
    char text[sizeof job->engine->device + 64];
    snprintf(text, sizeof text, "only %s works, since %s", job->engine->device, why);
    job->observer->note(job->observer->context, "device", text);
}

static void note_plan(const RingJob *job, const Account *memory)
{
    const Plan *plan = job->plan;
    const Observer *observer = job->observer;
    int devices = team_size(job->engine);
    char text[sizeof plan->notes + 96];
    snprintf(text, sizeof text, "%s; %d slots of %s%s", plan->notes, job->slots,
             size_text(plan->slot.input_bytes + plan->slot.output_bytes).text,
             devices > 1 ? " for each device" : "");
    observer->note(observer->context, "plan", text);
    Text uses = {0};
    account_describe(memory, &uses);
    observer->note(observer->context, "memory", text_string(&uses));
    text_free(&uses);
}

static bool prepare_and_run(const RingJob *job, RingSize ring, const Account *memory,
                            Statistics *statistics, Error *error)
{
    Engine *engine = job->engine;
    bool prepared = engine->ops->prepare(engine, &job->plan->work, ring, error);
    if (prepared)
        note_plan(job, memory);
    bool done = prepared && ring_run(job, statistics, error);
    /* The ring has done so too, unless it could not start. */
    engine_await(engine, &(Error){0});
    note_setup(engine, job->observer);
    for (int i = 0; i < team_size(engine); i++)
        statistics->verdict = verdict_worse(statistics->verdict, team_member(engine, i)->verdict);
    return done;
}

/* Only sets `largest_tile` if the plan wants a seekable sink. */
static bool stream(RingJob *job, const Settings *settings, Account *memory, Statistics *statistics,
                   int64_t *largest_tile, Error *error)
{
    Plan *plan = job->plan;
    narrow_team(job);
    Allowance allowance;
    if (!memory_allow(&allowance, memory, job, settings, error))
        return false;
    Budget budget = memory_budget(&allowance, job, settings);
    if (!plan->ops->arrange(plan, job->sink, &budget, error))
        return false;
    if (plan->wants_seekable_sink) {
        *largest_tile = budget.largest_tile;
        return true;
    }
    narrow_team(job);
    RingSize ring = plan->slot;
    memory_share_out(&allowance, job, memory);
    ring.slots = job->slots;
    if (ring.slots == 0)
        return true;
    return prepare_and_run(job, ring, memory, statistics, error);
}

static void name_devices(Job *job, const Reason *reason)
{
    Statistics *statistics = &job->statistics;
    statistics->engine = job->engine->name;
    statistics->devices = team_size(job->engine);
    for (int i = 0; i < statistics->devices; i++) {
        const Engine *member = team_member(job->engine, i);
        char text[sizeof member->device + sizeof reason->text + 8];
        snprintf(text, sizeof text, "%s (%s)", member->device, reason->text);
        job->observer->note(job->observer->context, "device", text);
        const char *lacking = features_lacking(member->features, ALL_FEATURES);
        if (lacking)
            job->observer->note(job->observer->context, "lacks", lacking);
        memcpy(statistics->share[i].name, member->device, sizeof statistics->share[i].name);
        size_t used = strlen(statistics->device);
        snprintf(statistics->device + used, sizeof statistics->device - used, "%s%s", i ? ", " : "",
                 member->device);
    }
}

bool job_open(Job *job, const Demand *demand, const Sink *sink, Settings settings,
              const Observer *observer, Error *error)
{
    job->engine = NULL;
    return job_reopen(job, demand, sink, settings, observer, error);
}

bool job_reopen(Job *job, const Demand *demand, const Sink *sink, Settings settings,
                const Observer *observer, Error *error)
{
    bool threads_given = settings.threads > 0;
    settings.threads = job_threads(&settings);
    Reason reason = {"as asked"};
    if (job->engine && !engine_can_stay(job->engine, job->needs, demand, &settings))
        job_close(job);
    for (int i = 0; job->engine && i < team_size(job->engine); i++)
        team_member(job->engine, i)->traffic = (Traffic){0};
    *job = (Job){settings, observer, job->engine, job->engine ? job->needs : demand->needs,
                 .progress_after = 1};
    if (!memory_settle(&job->memory, &settings, demand, sink, error))
        return false;
    Engine *engine = job->engine =
        job->engine ? job->engine : choose_engine(demand, &settings, &reason, error);
    if (!engine)
        return false;
    /* A driver waits by spinning, so it needs cores that readers and writers leave alone. */
    if (!threads_given && engine->asynchronous)
        job->settings.threads -= (int)min64(settings.threads / 4, DRIVER_CORES);
    name_devices(job, &reason);
    return true;
}

static int64_t count_wanted_chunks(Source *source)
{
    const Source *decoder = source_decoder(source);
    Selection wanted =
        decoder->wanted ? *decoder->wanted : selection_of(&(Box){.size = decoder->shape}, NULL);
    return chunks_touched(&wanted, &decoder->storage.chunks);
}

static void note_decoders(const Job *job, const Source *source, int64_t on_device, int64_t on_host)
{
    Text text = {0};
    text_printf(&text, "%s: %" PRId64 " chunks on the device, %" PRId64 " on the host",
                source->label, on_device, on_host);
    job->observer->note(job->observer->context, "decoding", text_string(&text));
    text_free(&text);
}

static void count_decodings(Job *job, const Plan *plan, Source *source)
{
    int64_t decoded = source_count_decoded(source);
    int64_t expanded = atomic_exchange(&source->chunks_expanded, 0);
    job->statistics.chunks_decoded += decoded + expanded;
    if (job->engine->asynchronous && decoded + expanded > 0)
        note_decoders(job, source, expanded, decoded);
    bool can_tell = decoded > 0 && plan->cuts_chunks && !source->storage.is_virtual;
    int64_t chunks = can_tell ? count_wanted_chunks(source) : decoded;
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

static void count_traffic(Job *job)
{
    Statistics *statistics = &job->statistics;
    statistics->bytes_uploaded = statistics->bytes_downloaded = 0;
    for (int i = 0; i < team_size(job->engine); i++) {
        const Traffic *traffic = &team_member(job->engine, i)->traffic;
        statistics->bytes_uploaded += traffic->uploaded;
        statistics->bytes_downloaded += traffic->downloaded;
    }
}

static bool run_plan(Job *job, Plan *plan, Sink *sink, int64_t *largest_tile, Error *error)
{
    if (job->wrapper && job->wrapper->sink == sink)
        plan = job->wrapper->wrap(job->wrapper, plan);
    bool reads_input = false;
    for (int i = 0; i < plan->sources; i++)
        reads_input |= !plan->source[i]->is_scratch;
    /* This plan counts on the memory that the one before has used. */
    if (job->statistics.passes > 0) {
        buffer_pools_empty();
        machine_release_freed();
    }
    /* Putting finished reductions in their place is not worth a kernel. */
    bool only_places =
        !reads_input && !plan->work.transforms && !plan->work.routines && !plan->work.has_products;
    Engine *helper = NULL;
    if ((only_places || job->spares_device) && job->engine->asynchronous &&
        !(helper = host_engine_open(job->settings.threads, error)))
        return false;
    ReadCache kept;
    read_cache_init(&kept);
    RingJob ring = {plan,
                    helper ? helper : job->engine,
                    sink,
                    .threads = job->settings.threads,
                    .first_device = helper ? job->engine->lead : 0,
                    .kept = &kept,
                    .observer = job->observer,
                    .progress_before = job->progress_before,
                    .progress_after = job->progress_after};
    bool done = stream(&ring, &job->settings, &job->memory, &job->statistics, largest_tile, error);
    read_cache_free(&kept);
    count_traffic(job);
    if (helper)
        helper->ops->close(helper);
    if (plan->wants_seekable_sink)
        return done;
    job->statistics.passes += reads_input;
    for (int i = 0; done && i < plan->sources; i++) {
        count_decodings(job, plan, plan->source[i]);
        done = source_finish(plan->source[i], error);
    }
    return done;
}

static bool run_through_spool(Job *job, Plan *plan, Sink *sink, int64_t largest_tile, Error *error)
{
    Spool *spool = spool_open(&plan->input_grain, sink, largest_tile, error);
    if (!spool)
        return false;
    job->observer->note(job->observer->context, "spool",
                        "the inputs and the output are in such different orders that the result "
                        "goes through TMPDIR; more --memory would spare that");
    double before = job->progress_before;
    double after = job->progress_after;
    int64_t written = job->statistics.bytes_written;
    plan->wants_seekable_sink = false;
    job->progress_after = (before + after) / 2;
    bool done = run_plan(job, plan, spool_sink(spool), &largest_tile, error) &&
                (!plan->wants_seekable_sink || fail(error, ERROR_INTERNAL, "a spool was refused"));
    job->statistics.bytes_written = written;
    job->progress_before = job->progress_after;
    job->progress_after = after;
    done = done && run_plan(job, spool_copying(spool), sink, &largest_tile, error);
    job->progress_before = before;
    spool_close(spool);
    return done;
}

bool job_run_unspooled(Job *job, Plan *plan, Sink *sink, Error *error)
{
    return run_plan(job, plan, sink, &(int64_t){0}, error);
}

bool job_run(Job *job, Plan *plan, Sink *sink, Error *error)
{
    int64_t largest_tile = 0;
    return run_plan(job, plan, sink, &largest_tile, error) &&
           (!plan->wants_seekable_sink || run_through_spool(job, plan, sink, largest_tile, error));
}

void job_close(Job *job)
{
    if (job->engine)
        job->engine->ops->close(job->engine);
    job->engine = NULL;
}
