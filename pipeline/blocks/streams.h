/* Halos from a stream, without a copy in TMPDIR. */
#ifndef PIPELINE_BLOCKS_STREAMS_H
#define PIPELINE_BLOCKS_STREAMS_H

#include "pipeline/blocks/plan.h"
#include "pipeline/graph/graph.h"

/* If a source of that input is a stream whose halos fit in memory, puts one in its place that keeps
 * those. Failures go to the graph's error. */
bool block_keep_halos(Graph *graph, const BlockJob *job, int input, Source **source);

#endif
