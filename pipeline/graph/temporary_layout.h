/* Lays a temporary out in TMPDIR, so that its stage writes it, and the next reads it, in long runs.
 */
#ifndef PIPELINE_GRAPH_TEMPORARY_LAYOUT_H
#define PIPELINE_GRAPH_TEMPORARY_LAYOUT_H

#include "pipeline/graph/planner.h"

/* Its chunks, for plans that have so much memory; rank 0 if C order will do. */
Shape temporary_layout(const PlannedStage *planned, int64_t memory);

#endif
