/* Shares a formula's reductions out among as few passes as it can.
 *
 * A pass goes once through a space. A reduction is *local* if every tile holds whole runs of the
 * axes that it folds: the tile then finishes it and uses it at once. Otherwise it is *carried* from
 * tile to tile, and only later passes can use it. A spanning term is always local: each pass that
 * uses it spans its axes and all later ones. Along spanned axes, what is local may have other
 * extents than the space.
 *
 * A *frame* is the plain map from the axes of some terms to those of the space. Shorter shapes
 * align at the right. The terms do not vary along the axes that it leaves unpaired. */
#ifndef PIPELINE_PASS_SCHEDULE_H
#define PIPELINE_PASS_SCHEDULE_H

#include "core/index_map.h"
#include "pipeline/pass/shapes.h"

/* Reductions that one launch gathers, or one spanning term. */
typedef struct {
    IndexMap frame;  /* of their arguments */
    uint32_t folded; /* the space's axes, the unpaired ones among them */
    uint32_t reductions;
    bool local, whole;
    int nesting;              /* of reductions and spanning terms within these */
    uint32_t exported;        /* of the reductions, those whose states go to a merge */
    bool unfinished;          /* nothing else wants any of them */
    bool imported;            /* its states come from shards, and its pass reads nothing */
    Shape shape;              /* of the arguments, if it is local */
    const Spanning *spanning; /* or NULL */
} Group;

enum { MAX_GROUPS = 2 * MAX_REDUCTIONS + MAX_SPANNINGS };

typedef struct {
    Shape space;
    uint32_t spanned; /* the axes that every tile holds whole */
    uint32_t operands, spannings;
    int level;
    int root;         /* the term that it stores, or NO_TERM if it carries reductions instead */
    uint32_t results; /* the goal's roots that it stores, of which that is the first */
    IndexMap root_frame;
    int groups;
    Group group[MAX_GROUPS]; /* the local ones first, each after those that it uses */
} Pass;

enum { MAX_PASSES = MAX_REDUCTIONS + MAX_ROOTS };

/* The passes that store come last. */
typedef struct {
    int passes;
    Pass pass[MAX_PASSES];
} Schedule;

typedef struct {
    int64_t local_bytes;   /* the largest tile that a local reduction may call for */
    int64_t carried_bytes; /* for the states of a pass's carried reductions */
} ScheduleLimits;

/* No reduction of real numbers keeps more than this for each of its results. */
enum { MOST_STATE_BYTES = 48 };

typedef struct {
    int root;
    uint32_t exported; /* without a root these reductions are carried; if there are none, all */
    uint32_t imported;
    int others; /* further roots, which share the carried reductions, and where they can a pass */
    const int *other;
} Goal;

/* The term of a root, counted from 0. */
int goal_root(const Goal *goal, int number);

void schedule_passes(const Shapes *shapes, Goal goal, ScheduleLimits limits, Schedule *schedule);

/* The frame of a reduction's result, given that of its argument. */
IndexMap result_frame(const Shapes *shapes, int reduction, const IndexMap *argument);

/* Whether terms in `frame` can use the reduction where a tile has finished it. */
bool local_result_suits(const Shapes *shapes, int reduction, const IndexMap *frame);

/* One element in the frame's own axes: number `position` of a box of the space, counted without the
 * unpaired axes. */
Box frame_element(const IndexMap *frame, const Box *box, int64_t position);

/* A box of the space, with the extents that the group's arguments have. */
Box group_region(const Pass *pass, const Group *group, const Box *region);

bool pass_carries_only_whole(const Pass *pass);

/* Whether the spanned axes come last, so that a tile can be contiguous. */
bool spans_last_axes(const Pass *pass);

#endif
