/* Finds the reductions that several stages would each compute from a large array, only to store
 * little. One stage then computes them for all. */
#ifndef PIPELINE_GRAPH_SHARED_REDUCTIONS_H
#define PIPELINE_GRAPH_SHARED_REDUCTIONS_H

#include "pipeline/graph/graph.h"

/* Sets Node.is_kept of those. `root` lists the job's results. */
bool keep_shared_reductions(Graph *graph, Node *const *root, int roots);

#endif
