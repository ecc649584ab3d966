/* Whether a pass's tiles can hold what spanning nodes need. This is decided before types are known,
 * so it assumes the widest. */
#ifndef PIPELINE_GRAPH_SPAN_FIT_H
#define PIPELINE_GRAPH_SPAN_FIT_H

#include "pipeline/graph/op.h"

/* Whether these spanning nodes can be in one formula. */
bool spans_fit(const Graph *graph, const Node *const *node, int count);

#endif
