/* Follows what values stand for through a graph, by each node's Meaning. */
#ifndef PIPELINE_GRAPH_MEANING_H
#define PIPELINE_GRAPH_MEANING_H

#include "formats/sink.h"
#include "pipeline/graph/graph.h"

/* Sets the result's provenance, and gives coordinates to the axes that were reduced but kept. */
bool graph_describe_result(Graph *graph, const Node *root, Result *result);

/* Warns where one of the first `nodes` adds or compares values whose units plainly differ. */
bool graph_check_units(const Graph *graph, int nodes);

#endif
