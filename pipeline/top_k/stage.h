/* The stage of top_k. It runs the stage that computes the searched value, whatever that is, into a
 * SelectingSink, so that the value is never stored. */
#ifndef PIPELINE_TOP_K_STAGE_H
#define PIPELINE_TOP_K_STAGE_H

#include "formats/parts/part.h"
#include "kernels/top_k/ranking.h"
#include "pipeline/gemm/search.h"
#include "pipeline/graph/planner.h"

/* The type that a temporary of Candidates goes by. */
#define DTYPE_OF_CANDIDATES DTYPE_COMPLEX128

typedef struct {
    Stage base;
    Search search;
    Ranking ranking;
    Stage *searched; /* gives the values' types */
    Space space;     /* of that, for a shard */
    Box share;       /* of the searched value, which is all of it unless this is a shard */
    bool is_in_part; /* it stores its share's best there, for a merge */
} TopKStage;

/* In a part: each line's best of the share, and an array without elements like all the values. */
#define BEST_ARRAY "best"
#define BEST_OUTLINE "best_outline"
/* A merge holds a few lines in memory that is not counted. */
enum { MOST_SHARED_K = 65536 };

/* Whether it is a stage of top_k whose searched axis a shard could cut. */
bool top_k_stage_can_share(const Stage *stage);

/* For the lines at `place`, of which a part has seen `length` elements out of `whole_length`. */
PartArray top_k_part_array(DType dtype, bool smallest_is_best, int64_t whole_length,
                           const Box *place, int64_t length);

/* False if the best k of lines of that length are better found by sorting those. */
bool top_k_can_select(const Graph *graph, int64_t k, int64_t length);

/* The contract of Op.open_stage, for a temporary of Candidates. The node's parameters are a Search.
 * Its axes are its input's without the searched one, and then k. */
Stage *top_k_stage_open(Planner *planner, Node *node, const Storing *storing);

#endif
