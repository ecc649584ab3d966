/* Cuts a job into a grid of shares, by nothing but the job and their number. */
#ifndef PIPELINE_SHARD_CUT_H
#define PIPELINE_SHARD_CUT_H

#include "core/digest.h"
#include "formats/sink.h"
#include "formats/source.h"

/* A job has axes of its own, along which those of its arrays lie. Sets of them are bit masks. */
enum { MAX_CUT_AXES = 64, MAX_CUT_ARRAYS = 32, UNCUT = -1 };

/* For each axis that the user sees: the job's, or UNCUT. */
typedef struct {
    int axis[MAX_RANK];
} Alignment;

/* What the parts hold if some set of axes is cut. */
typedef struct {
    enum { CUT_INTO_BLOCKS, CUT_INTO_STATES, CUT_FORBIDDEN } kind;
    double states_bytes; /* of each part */
} CutEffect;

typedef struct {
    int axes; /* earlier ones are preferred */
    int64_t extent[MAX_CUT_AXES];
    int arrays;
    const Source *source[MAX_CUT_ARRAYS];
    Alignment along[MAX_CUT_ARRAYS];
    const Result *result;
    Alignment result_along;
    Shape result_chunks; /* rank 0 if there are none */
    double point_bytes;  /* what the arithmetic for one point of the job's axes is worth */
    /* NULL if every cut gives blocks of the result. */
    CutEffect (*effect)(const void *context, uint64_t axes);
    const void *context;
} CutProblem;

/* One shard's share. The first is never empty. */
typedef struct {
    uint64_t axes;  /* that are cut */
    uint64_t later; /* along which it is not the first */
    bool is_empty;
    bool in_blocks; /* the parts hold blocks of the result, not states */
    int64_t start[MAX_CUT_AXES], size[MAX_CUT_AXES];
    Digest grid; /* the same for every shard */
    char notes[96];
} Cut;

/* Whether the chunks along an axis leave anywhere to cut it. */
bool cut_is_possible(const CutProblem *problem, int axis);

/* Makes the largest share, with the merging of any states, move the fewest bytes. */
void cut_choose(const CutProblem *problem, Shard shard, Cut *cut);

/* The share of an array of that shape. */
Box cut_box(const Cut *cut, const Shape *shape, const Alignment *along);

#endif
