/* Catches a --dtype that suits only some of a search's results: the indices, or the values. */
#ifndef PIPELINE_GRAPH_INDEX_CHECK_H
#define PIPELINE_GRAPH_INDEX_CHECK_H

#include "pipeline/graph/graph.h"

/* For each node so far, in the graph's memory: Meaning.positions, also where those were only moved
 * or selected. */
const int64_t *graph_trace_positions(Graph *graph);

/* For a result that has so many positions: warns if --dtype is a float type that would round any.
 */
bool graph_check_positions(const Graph *graph, int64_t positions);

/* For a job whose integer --dtype applies to floats as well as to positions. */
bool graph_warn_of_rounded_values(const Graph *graph);

#endif
