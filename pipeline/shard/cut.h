/* Cuts a job into a grid of shares, by nothing but the job and their number. */
#ifndef PIPELINE_SHARD_CUT_H
#define PIPELINE_SHARD_CUT_H

#include "core/digest.h"
#include "formats/sink.h"
#include "pipeline/plan/space.h"

/* Arithmetic, as the bytes that could be moved in its time. */
typedef struct {
    double bytes;
    uint32_t axes; /* along which a cut shares it out */
} CutWork;

typedef struct {
    Shape space; /* earlier axes are preferred */
    int arrays;
    const SpaceArray *array; /* one with another extent than its axis is cut in proportion */
    int works;
    const CutWork *work;
    const Result *result;
    IndexMap result_along;
    Shape result_chunks; /* rank 0 if there are none */
    CutEffect (*effect)(const void *context, uint32_t axes);
    const void *context;
} CutProblem;

/* One shard's share. The first is never empty. */
typedef struct {
    uint32_t axes;  /* that are cut */
    uint32_t later; /* along which it is not the first */
    bool is_empty;
    bool in_blocks; /* the parts hold blocks of the result, not states */
    Box box;
    Digest grid; /* the same for every shard */
    char notes[96];
} Cut;

/* Whether the chunks along an axis leave anywhere to cut it. */
bool cut_is_possible(const CutProblem *problem, int axis);

/* Makes the largest share, with the merging of any states, move the fewest bytes. */
void cut_choose(const CutProblem *problem, Shard shard, Cut *cut);

#endif
