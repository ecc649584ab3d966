#include "pipeline/graph/planner.h"

#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/graph/edge_fusion.h"
#include "pipeline/graph/feeding.h"
#include "pipeline/graph/fused_stage.h"
#include "pipeline/graph/keeping.h"

#include <stdlib.h>

/* Each level takes some of the stack. */
enum { MOST_DEPTH = 256 };

DType storing_dtype(const Storing *storing, bool is_complex)
{
    if (!storing->is_intermediate)
        return storing->dtype;
    if (dtype_part(storing->dtype) != DTYPE_FLOAT64)
        return DTYPE_NONE;
    return is_complex ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
}

Planner *planner_open(Graph *graph)
{
    Planner *planner = allocate(sizeof *planner, graph->error);
    if (planner)
        planner->graph = graph;
    return planner;
}

/* Keeps the temporaries behind an input until stage number `reader` has run. */
static void keep_for(PlannedInput *input, int reader)
{
    if (input->last_reader == reader + 1)
        return;
    input->last_reader = reader + 1;
    if (input->producer)
        input->producer->last_reader = reader;
    for (int i = 0; i < input->parts; i++)
        keep_for(input->part[i], reader);
}

/* Counts the reads from `first` on as those of the next stage. */
static void settle_reads(Planner *planner, int first)
{
    while (planner->reads > first)
        keep_for(planner->read[--planner->reads], planner->stages);
}

/* Lists a stage that has opened, and whose inputs are the reads from `first_read` on. */
static PlannedStage *append(Planner *planner, Stage *stage, const char *name, int first_read)
{
    if (stage && planner->stages == MAX_STAGES) {
        stage->ops->close(stage);
        stage =
            graph_fail(planner->graph, ERROR_USAGE, "a formula has at most %d stages", MAX_STAGES);
    }
    if (!stage)
        return NULL;
    settle_reads(planner, first_read);
    planner->stage[planner->stages] = (PlannedStage){stage, name, .output = NO_OUTPUT_NUMBER};
    return &planner->stage[planner->stages++];
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing, const char **name)
{
    const Node *producer = find_producer(planner->graph, node);
    if (!producer)
        return NULL;
    const Op *op = producer->op;
    bool has_own = op->open_stage && (storing->is_intermediate || !op->stores_own_type);
    Stage *stage =
        has_own ? op->open_stage(planner, node, storing) : fused_stage_open(planner, node, storing);
    if (stage)
        node_axes(node, &stage->result.axes);
    *name = has_own ? op->name : "formula";
    return stage;
}

static PlannedStage *add_stage(Planner *planner, Node *node, const Storing *storing)
{
    int first_read = planner->reads;
    const char *name = NULL;
    Stage *stage = open_stage(planner, node, storing, &name);
    return append(planner, stage, name, first_read);
}

Stage *planner_open_inner(Planner *planner, Node *node, const Storing *storing)
{
    return planner->input[node->number].source
               ? fused_stage_open(planner, node, storing)
               : open_stage(planner, node, storing, &(const char *){NULL});
}

static Source *open_temporary(Planner *planner, Node *node)
{
    Graph *graph = planner->graph;
    Storing storing = {graph->rules.dtype, graph->rules.overflow, .is_intermediate = true};
    PlannedStage *planned =
        graph_require_shape(graph, node) ? add_stage(planner, node, &storing) : NULL;
    if (!planned || !(planned->temporary = graph_allocate(graph, sizeof(Temporary))))
        return NULL;
    const Stage *stage = planned->stage;
    temporary_init(planned->temporary, "an intermediate result", stage->result.dtype, &node->shape,
                   NULL);
    planned->temporary->source.nominal = stage->nominal;
    planned->temporary->source.is_scratch = stage->finishes_on_host;
    planned->operand = &planned->temporary->source;
    planned->column = node->column;
    node->is_kept |= node->shape.rank > 0;
    planner->input[node->number].producer = planned;
    return &planned->temporary->source;
}

static bool open_input(Planner *planner, Node *node, PlannedInput *input)
{
    int first_read = planner->reads;
    planner->depth++;
    input->source = (node->op->open_source ? node->op->open_source : open_temporary)(planner, node);
    planner->depth--;
    input->parts = planner->reads - first_read;
    planner->reads = first_read;
    return input->source &&
           (input->part =
                arena_copy(&planner->graph->arena, planner->read + first_read,
                           (size_t)input->parts * sizeof(PlannedInput *), planner->graph->error));
}

Source *planner_input(Planner *planner, Node *node)
{
    Graph *graph = planner->graph;
    PlannedInput *input = &planner->input[node->number];
    if (planner->depth == MOST_DEPTH || planner->reads == MAX_GRAPH_NODES)
        return graph_fail(graph, ERROR_USAGE,
                          "a formula's stages, slices, reshapes and joins nest at most %d deep",
                          MOST_DEPTH);
    if (input->source ? !graph_require_seekable(graph, input->source)
                      : !open_input(planner, node, input))
        return NULL;
    if (input->source->nominal != DTYPE_NONE)
        input->source->is_difference |= node->is_difference;
    if (input->producer)
        input->producer->readers++;
    planner->read[planner->reads++] = input;
    return input->source;
}

PlannedStage *planner_producer(Planner *planner, const Source *source)
{
    for (PlannedStage *own = planner->stage; own < planner->stage + planner->stages; own++)
        if (own->temporary && source == &own->temporary->source)
            return own;
    return NULL;
}

static Stage *add_output(Planner *planner, PlannedOutput *output)
{
    const Rules *rules = &planner->graph->rules;
    PlannedStage *planned = add_stage(
        planner, output->node, &(Storing){rules->dtype, rules->overflow, output->fill, false});
    if (!planned)
        return NULL;
    planned->output = output->number;
    output->result = &planned->stage->result;
    return planned->stage;
}

Stage *planner_add_outputs(Planner *planner, PlannedOutput *const *output, int count)
{
    if (count == 1)
        return add_output(planner, *output);
    int first_read = planner->reads;
    PlannedStage *planned =
        append(planner, fused_stage_open_shared(planner, output, count), "formula", first_read);
    if (planned)
        planned->is_shared = true;
    return planned ? planned->stage : NULL;
}

Stage *planner_add_figures(Planner *planner, Node *const *reduction, int count)
{
    int first_read = planner->reads;
    PlannedStage *planned =
        append(planner, fused_stage_open_figures(planner, reduction, count), "formula", first_read);
    return planned ? planned->stage : NULL;
}

void planner_leave_out_last(Planner *planner)
{
    PlannedStage *last = &planner->stage[--planner->stages];
    planner->left_out = last->stage;
    last[-1].output = last->output;
    last[-1].temporary = NULL;
}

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
        total->launches[kind] |= own->launches[kind];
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

static void note_stage(const Planner *planner, int number, const Observer *observer)
{
    const PlannedStage *planned = &planner->stage[number];
    const Stage *stage = planned->stage;
    Text text = {0};
    text_printf(&text, "%d of %d: %s", number + 1, planner->stages, planned->name);
    for (int i = 0; i < stage->demand.sources; i++)
        text_printf(&text, "%s %s", i ? "," : " of", stage->demand.source[i]->label);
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
        if (temporary && !keeping_allocate(planner, planned, job, error))
            return false;
        if (planner->stages > 1)
            note_stage(planner, i, job->observer);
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

void planner_close(Planner *planner)
{
    for (int i = 0; planner && i < planner->stages; i++) {
        planner->stage[i].stage->ops->close(planner->stage[i].stage);
        if (planner->stage[i].temporary)
            temporary_release(planner->stage[i].temporary);
    }
    if (planner && planner->left_out)
        planner->left_out->ops->close(planner->left_out);
    free(planner);
}

static bool run_on_host(Planner *planner)
{
    Graph *graph = planner->graph;
    Settings settings = *graph->rules.settings;
    settings.device = DEVICE_HOST;
    Demand demand;
    Job job = {0};
    bool done = planner->stages == 0 ||
                (planner_demand(planner, &demand) &&
                 job_open(&job, &demand, NULL, settings, &SILENT_OBSERVER, graph->error) &&
                 planner_run(planner, &job, (Sink *[]){NULL}, graph->error));
    job_close(&job);
    return done;
}

static void *read_whole(Graph *graph, Source *source, const Shape *shape)
{
    int64_t bytes = shape_elements(shape) * dtype_size(source->dtype);
    void *data = allocate((size_t)max64(bytes, 1), graph->error);
    if (data)
        machine_prefer_huge_pages(data, bytes);
    IndexMap map = source_storage_map(source);
    Destination to = dense_destination(data, shape);
    if (data && mapped_read(source, &map, &(Box){.size = *shape}, &to, graph->error))
        return data;
    free(data);
    return NULL;
}

static int64_t room_for_indexes(const Graph *graph)
{
    return memory_ceiling(graph->rules.settings) / TEMPORARY_SHARE;
}

/* Names the memory that would hold `count` more indexes. */
static void *refuse_indexes(Graph *graph, const Node *node, int64_t count)
{
    int64_t size = sizeof(int64_t);
    int64_t needed =
        graph->index_bytes + min64(count, INT64_MAX / size / TEMPORARY_SHARE / 2) * size;
    memory_refuse(graph->rules.settings, node_label(node, "the index"), "elements",
                  needed * TEMPORARY_SHARE, graph->error);
    return NULL;
}

int64_t *planner_allocate_indexes(Graph *graph, const Node *node, int64_t count)
{
    int64_t bytes = count * (int64_t)sizeof(int64_t);
    if (bytes > room_for_indexes(graph) - graph->index_bytes)
        return refuse_indexes(graph, node, count);
    graph->index_bytes += bytes;
    int64_t *indexes = graph_allocate(graph, (size_t)bytes);
    if (indexes)
        machine_prefer_huge_pages(indexes, bytes);
    return indexes;
}

/* The job may read them again. */
static bool spool_streams_behind(Planner *planner, const Node *node)
{
    Graph *graph = planner->graph;
    const bool *behind = graph_nodes_behind(graph, node);
    for (int i = 0; behind && i <= node->number; i++) {
        Node *own = graph->node[i];
        if (!behind[i] || own->inputs > 0 || !own->op->open_source)
            continue;
        Source *source = own->op->open_source(planner, own);
        if (!source || !graph_require_seekable(graph, source))
            return false;
    }
    return behind != NULL;
}

void *planner_compute(Graph *graph, Node *node, DType *dtype)
{
    Planner *planner = planner_open(graph);
    Source *source =
        planner && spool_streams_behind(planner, node) ? planner_input(planner, node) : NULL;
    /* A stage of its own gives the bytes the host's order. */
    source = source && source->swapped ? open_temporary(planner, node) : source;
    int64_t count = shape_elements(&node->shape);
    if (source && count > room_for_indexes(graph) / dtype_size(source->dtype))
        source = refuse_indexes(graph, node, count);
    if (source)
        settle_reads(planner, 0);
    void *data = source && run_on_host(planner) ? read_whole(graph, source, &node->shape) : NULL;
    *dtype = data ? source->dtype : DTYPE_NONE;
    planner_close(planner);
    return data;
}
