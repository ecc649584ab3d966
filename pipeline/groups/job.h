/* A reduction by groups, and the programs that it needs. */
#ifndef PIPELINE_GROUPS_JOB_H
#define PIPELINE_GROUPS_JOB_H

#include "kernels/groups/folder.h"
#include "pipeline/pass/edge.h"

typedef struct {
    ReductionRule rule;
    bool allows_empty; /* nothing uses the result of a group without elements */
    uint32_t reduced;
    int64_t groups;
    Shape shape;            /* of the array; in a shard, of its share */
    Edge values;            /* its origin is that of the share */
    const Formula *weights; /* of the same sources; or NULL */
    Edge labels;            /* along the reduced axes */
    const int32_t *known;   /* all the labels, or NULL */
    DType dtype;            /* --dtype, if that widens the arithmetic */
    uint32_t overflow;
    Shape whole;  /* of the array */
    bool exports; /* it stores its states in a part, in place of results */
} GroupJob;

/* Where a tile has an array that is folded: as one of its edge's sources was read, or else as an
 * output of that edge's program. */
typedef struct {
    bool is_read;
    int number;
} Folded;

typedef struct {
    ReductionState state;
    Program folding;   /* says what to fold; it is never run */
    Program finishing; /* runs on the host */
    DType result, nominal;
    bool refuses_empty;
    bool needs_members; /* how many labels each group has */

    /* Set by group_code_load. */
    Folded value[MOST_GROUP_FOLDS][2], label;
    int loads_values, loads_labels; /* the numbers of those programs, or NO_LOAD */
    int loads;
    Program load[2];
} GroupPrograms;

enum { NO_LOAD = -1 };

bool group_code_build(GroupPrograms *code, const GroupJob *job, Error *error);

/* The part of that which needs only the `state` and the `folding`. */
bool group_code_finish(GroupPrograms *code, const GroupJob *job, int64_t depth, Error *error);

/* Makes the programs that store what is folded. If it `borrows`, they skip what lies ready. */
void group_code_load(GroupPrograms *code, const GroupJob *job, bool borrows);

/* Of a box of the array. What is folded lies in that order. */
FoldExtents group_extents(const GroupJob *job, const Shape *size);

/* Whether no kept axis of more than one element lies between two reduced ones. */
bool group_axes_are_adjacent(const GroupJob *job);

/* What a box of the array needs of the labels, which lie along the `reduced` axes. */
Box group_labels_box(uint32_t reduced, const Box *box);

/* The results that it has in some of the groups. */
Box group_results_box(uint32_t reduced, const Box *box, int64_t first, int64_t groups);

#endif
