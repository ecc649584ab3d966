#include "pipeline/graph/running.h"

#include "core/number.h"
#include "core/sizes.h"
#include "pipeline/graph/feeding.h"
#include "pipeline/graph/fused_stage.h"
#include "pipeline/graph/keeping.h"
#include "pipeline/run/estimate.h"

static void add_demand(Demand *total, Source **source, const Demand *own)
{
    features_add(&total->needs, own->needs);
    total->passes += own->passes;
    /* The stage with the most arithmetic decides how well threads can share it. */
    if (own->host_seconds >= total->host_seconds)
        total->most_threads = own->most_threads;
    total->host_seconds += own->host_seconds;
    total->int8_seconds += own->int8_seconds;
    total->search_seconds += own->search_seconds;
    total->bytes_read += own->bytes_read;
    total->read_coded += own->read_coded;
    total->bytes_written += own->bytes_written;
    total->host_bytes = max64(total->host_bytes, own->host_bytes);
    total->holds_half |= own->holds_half;
    total->has_float_residues |= own->has_float_residues;
    for (int kind = 0; kind < LAUNCH_KINDS; kind++)
        total->launches[kind] += own->launches[kind];
    for (int i = 0; i < own->sources; i++) {
        int known = 0;
        while (known < total->sources && source[known] != own->source[i])
            known++;
        source[known] = own->source[i];
        total->sources += known == total->sources;
    }
}

bool planner_demand(Planner *planner, Demand *demand)
{
    feed_readers(planner);
    size_t sources = 0;
    for (int i = 0; i < planner->stages; i++)
        sources += (size_t)planner->stage[i].stage->demand.sources;
    Source **source = graph_allocate(planner->graph, sources * sizeof(Source *));
    *demand = (Demand){.source = source};
    for (int i = 0; source && i < planner->stages; i++)
        add_demand(demand, source, &planner->stage[i].stage->demand);
    keeping_foresee(planner, demand);
    return source != NULL;
}

/* Where `auto` has taken a device, a stage that only reduces files, as to a search's norms, may
 * still be faster without the bus. */
static bool spares_device(const Planner *planner, int number, const Job *job)
{
    enum { LEAST_REDUCTION = 16 };
    const PlannedStage *planned = &planner->stage[number];
    const Demand *demand = &planned->stage->demand;
    bool suits = job->settings.device == DEVICE_AUTO && job->engine->asynchronous &&
                 planned->temporary && !(number > 0 && planned[-1].feeds) &&
                 demand->bytes_written * LEAST_REDUCTION < demand->bytes_read;
    for (int kind = 0; kind < LAUNCH_KINDS; kind++)
        suits &= demand->launches[kind] == 0;
    for (int i = 0; i < demand->sources; i++)
        suits &= !demand->source[i]->is_scratch;
    return suits && estimate_is_light(demand, job->settings.threads);
}

static void note_stage(const Planner *planner, int number, const Job *job)
{
    const Observer *observer = job->observer;
    const PlannedStage *planned = &planner->stage[number];
    const Stage *stage = planned->stage;
    Text text = {0};
    text_printf(&text, "%d of %d: %s", number + 1, planner->stages, planned->name);
    for (int i = 0; i < stage->demand.sources; i++)
        text_printf(&text, "%s %s", i ? "," : " of", stage->demand.source[i]->label);
    text_add(&text, job->spares_device ? ", on the host" : "");
    if (planned->feeds)
        text_printf(&text, "; stage %d folds its blocks", planned->last_reader + 1);
    else if (planned->temporary)
        text_printf(&text, "; keeps %s %s, %s, %s until stage %d",
                    shape_text(&planned->temporary->sink.shape).text,
                    dtype_name(stage->result.dtype),
                    size_text(temporary_bytes(planned->temporary)).text,
                    keeping_place(planned->temporary), planned->last_reader + 1);
    observer->note(observer->context, "stage", text_string(&text));
    text_free(&text);
}

/* Roughly, in seconds on one core. */
static double work_of(const Stage *stage)
{
    const Demand *demand = &stage->demand;
    return demand->host_seconds + (demand->bytes_read + demand->bytes_written + 1) * 1e-9;
}

bool planner_run(Planner *planner, Job *job, Sink *const *sink, Error *error)
{
    double work = 0;
    for (int i = 0; i < planner->stages; i++)
        work += work_of(planner->stage[i].stage);
    Account *memory = &job->memory;
    /* Indexes take the temporaries' room first. Beyond it they would starve the tiles. */
    memory->used[USE_INDEXES] =
        min64(planner->graph->index_bytes, max64(account_room_for_temporaries(memory), 0));
    bool done = true;
    job->progress_after = 0;
    for (int i = 0; done && i < planner->stages; i++) {
        PlannedStage *planned = &planner->stage[i];
        Temporary *temporary = planned->feeds ? NULL : planned->temporary;
        job->spares_device = spares_device(planner, i, job);
        if (temporary && !keeping_allocate(planner, planned, job, error))
            return false;
        if (planner->stages > 1)
            note_stage(planner, i, job);
        if (i == 0 || !planned[-1].feeds)
            job->progress_before = job->progress_after;
        job->progress_after += work_of(planned->stage) / work;
        if (planned->feeds)
            continue;
        Sink *own = planned->output == NO_OUTPUT_NUMBER ? NULL : sink[planned->output];
        done = planned->is_shared
                   ? fused_stage_run_shared(planned->stage, job, sink, error)
                   : planned->stage->ops->run(planned->stage, job,
                                              temporary ? &temporary->sink : own, error);
        for (PlannedStage *earlier = planner->stage; earlier < planned; earlier++)
            if (earlier->temporary && earlier->last_reader == i && i < planner->stages - 1)
                keeping_release(earlier->temporary, job);
    }
    return done;
}
