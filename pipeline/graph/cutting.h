/* What a stage tells the sharder, and how it is narrowed to a part of its space. */
#ifndef PIPELINE_GRAPH_CUTTING_H
#define PIPELINE_GRAPH_CUTTING_H

#include "pipeline/pass/formula.h"
#include "pipeline/plan/space.h"

typedef struct Stage Stage;

/* A reduction of all the data that a formula needs before it can go on, so that it cannot be cut.
 */
typedef struct {
    int column;
    bool is_plain; /* as in Reduction */
    DType dtype;
} Culprit;

typedef struct {
    int count;
    Culprit item[MAX_REDUCTIONS];
} Culprits;

/* What a stage that stores states leaves for the merge to evaluate. All of it is borrowed. */
typedef struct {
    bool is_empty; /* other shards store all the states */
    const Formula *formula;
    int root;
    DType dtype;
    uint32_t overflow;
    int operands;
    Source *operand[MAX_OPERANDS]; /* whole; NULL for one that the merge makes of states */
    uint32_t stored;               /* the operands whose elements the merge needs */
    uint32_t best;                 /* and those that it makes of top_k's; see shard/best.h */
    const char *produced;          /* the recipe's name for one that is NULL */
} Remainder;

typedef struct {
    const Space *space;
    Box box;
    Source
        *window[MAX_SPACE_ARRAYS]; /* what the box needs of each array; these outlive the stage */
    Remainder *remainder; /* to fill in if the stage is to store states in a part; else NULL */
    uint32_t axes;        /* then: those that are cut */
    uint32_t later;       /* and those along which this shard is not the first */
} Narrowing;

/* `describe` comes first. Only it and `narrow` are required. */
typedef struct {
    bool (*describe)(Stage *stage, Space *space, Error *error);
    /* Without it, every cut gives blocks of the result. */
    CutEffect (*effect)(const Stage *stage, uint32_t axes);
    /* Adds the reductions that forbid the cut. */
    void (*blame)(const Stage *stage, uint32_t axes, Culprits *culprits);
    /* Plans the stage again, and changes its demand. Its result goes on describing the whole. */
    bool (*narrow)(Stage *stage, const Narrowing *narrowing, Error *error);
} CuttingOps;

#endif
