/* The stage of top_k. It runs the stage that computes the searched value, whatever that is, into a
 * SelectingSink, so that the value is never stored. */
#ifndef PIPELINE_TOP_K_STAGE_H
#define PIPELINE_TOP_K_STAGE_H

#include "kernels/top_k/ranking.h"
#include "pipeline/graph/planner.h"

/* A node's parameters. Its axes are its input's without the searched one, and then k. */
typedef struct {
    int64_t k;
    int axis;
    int smallest_is_best;
} Search;

/* The type that a temporary of Candidates goes by. */
#define DTYPE_OF_CANDIDATES DTYPE_COMPLEX128

typedef struct {
    Stage base;
    Search search;
    Ranking ranking;
    Stage *searched; /* gives the values' types */
    Space space;     /* of that, for a shard */
} TopKStage;

/* False if the best k of lines of that length are better found by sorting those. */
bool top_k_can_select(const Graph *graph, int64_t k, int64_t length);

/* The contract of Op.open_stage, for a temporary of Candidates. */
Stage *top_k_stage_open(Planner *planner, Node *node, const Storing *storing);

#endif
