/* Catches arithmetic between values in different units. */
#ifndef PIPELINE_GRAPH_UNITS_CHECK_H
#define PIPELINE_GRAPH_UNITS_CHECK_H

#include "pipeline/graph/graph.h"

/* Warns where one of the first `nodes` adds or compares values whose units plainly differ. */
bool graph_check_units(const Graph *graph, int nodes);

#endif
