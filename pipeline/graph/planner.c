#include "pipeline/graph/planner.h"

#include "pipeline/graph/edge_fusion.h"
#include "pipeline/graph/fused_stage.h"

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
    temporary_init(planned->temporary, "an intermediate result", stage->result.dtype, &node->shape);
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

Source *planner_add_source(Planner *planner, Node *node)
{
    Source *source = planner_input(planner, node);
    source = source && source->swapped ? open_temporary(planner, node) : source;
    if (source)
        settle_reads(planner, 0);
    return source;
}

void planner_leave_out_last(Planner *planner)
{
    PlannedStage *last = &planner->stage[--planner->stages];
    planner->left_out = last->stage;
    last[-1].output = last->output;
    last[-1].temporary = NULL;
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
