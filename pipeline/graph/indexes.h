/* Values that are needed while a graph is built, such as indexes, labels and a filter's weights.
 * Failures go to the graph's error, or make it stale. */
#ifndef PIPELINE_GRAPH_INDEXES_H
#define PIPELINE_GRAPH_INDEXES_H

#include "pipeline/graph/graph.h"

/* Computes a node at once, on the host, for an operation whose shape depends on its values. Returns
 * them in C order for the caller to free. Fails with ERROR_UNAVAILABLE if they are large. */
void *graph_compute(Graph *graph, Node *node, DType *dtype);

/* Room in the graph's memory for `count` indexes that come from `node`. Fails with
 * ERROR_UNAVAILABLE if all such lists together are large. */
int64_t *graph_allocate_indexes(Graph *graph, const Node *node, int64_t count);

#endif
