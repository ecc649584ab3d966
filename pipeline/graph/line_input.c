#include "pipeline/graph/line_input.h"

#include "core/sizes.h"
#include "pipeline/graph/fused_stage.h"
#include "pipeline/run/account.h"

/* A tile's input has about one part in so many of the memory. */
enum { TILE_SHARE = 8 };
/* A copy costs as much as so many readings of chunks or of many files, and of one plain file. */
enum { DEAR_READINGS = 8, CHEAP_READINGS = 24 };

int64_t lines_in_tile(const Graph *graph, const Source *source, int64_t length)
{
    int64_t room = memory_target(graph->rules.settings) / TILE_SHARE;
    return room / source_element_size(source) / max64(length, 1);
}

bool lines_are_worth_copying(Planner *planner, const Source *source, uint32_t axes, int64_t at_once)
{
    if (source->sequential || shape_elements(&source->shape) == 0 ||
        planner_producer(planner, source))
        return false;
    Shape grain = source_grain(source);
    grain = source->reversed ? shape_reversed(&grain) : grain;
    bool is_dear = source->decoding_bytes > 0 || source->least_read > 0;
    return shape_depth(&grain, ~axes) / max64(at_once, 1) >
           (is_dear ? DEAR_READINGS : CHEAP_READINGS);
}

static bool infer_copy(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    node_axes(node->input[0], axes);
    node->truth = node->input[0]->truth;
    return true;
}

static Stage *open_copy(Planner *planner, Node *node, const Storing *storing)
{
    Storing as_it_is = {.overflow = storing->overflow, .is_intermediate = true};
    return fused_stage_open(planner, node->input[0], &as_it_is);
}

Node *graph_copy(Graph *graph, Node *node)
{
    static const Op COPY = {"copy", infer_copy, .open_stage = open_copy};
    return graph_add(graph, &COPY, &node, 1, "", 0);
}

void planner_expect_lines(Planner *planner, const Source *source, uint32_t axes)
{
    PlannedStage *producer = planner_producer(planner, source);
    if (producer && !producer->read_lines)
        producer->read_lines = axes;
}

Source *planner_copy_lines(Planner *planner, Node *node, uint32_t axes)
{
    Node *copy = graph_copy(planner->graph, node);
    Source *source = copy ? planner_input(planner, copy) : NULL;
    if (source)
        planner_expect_lines(planner, source, axes);
    return source;
}
