/* What a result's file can say of its values, from their sense. */
#ifndef PIPELINE_GRAPH_MEANING_H
#define PIPELINE_GRAPH_MEANING_H

#include "formats/sink.h"
#include "pipeline/graph/graph.h"

/* Sets the result's provenance, and gives coordinates to the axes that were reduced but kept. */
bool graph_describe_result(Graph *graph, const Node *root, Result *result);

#endif
