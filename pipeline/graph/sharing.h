/* Chooses the outputs that one stage writes, so that they share a read. */
#ifndef PIPELINE_GRAPH_SHARING_H
#define PIPELINE_GRAPH_SHARING_H

#include "pipeline/graph/planner.h"

/* Fills `group` with the first of the outputs, and with up to MAX_ROOTS - 1 of the others that are
 * not yet planned. Returns its size, or 0 with the graph's error set or the graph stale. */
int sharing_group(Graph *graph, PlannedOutput *output, int outputs, PlannedOutput **group);

#endif
