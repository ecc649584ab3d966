/* The node of a filter. filter_functions.c makes those of scipy.ndimage. */
#ifndef PIPELINE_OPS_FILTER_H
#define PIPELINE_OPS_FILTER_H

#include "kernels/filter/filter.h"
#include "pipeline/graph/graph.h"

/* A filter of `x` without passes, whose windows are of one element. */
Filter filter_begin(FilterKind kind, const Node *x);

/* Copies the filter, but borrows what its passes point to. It may have none. */
Node *graph_filter(Graph *graph, Node *x, const Filter *filter);

#endif
