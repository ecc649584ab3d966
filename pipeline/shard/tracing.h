/* A job is cut along the axes of its last stage. This follows a box of those back through the
 * earlier stages, to find the part of each that is needed. */
#ifndef PIPELINE_SHARD_TRACING_H
#define PIPELINE_SHARD_TRACING_H

#include "pipeline/graph/planner.h"

typedef struct {
    Space space;
    uint32_t parallel; /* the axes along which a cut gives blocks of its result */
    IndexMap along;    /* from its axes to the job's axes that shrink them */
    Box box;           /* of its space, after a trace */
} TracedStage;

typedef struct {
    Planner *planner;
    int stages;
    TracedStage stage[];
} Tracing;

/* The stages write one output. Borrows the planner; release the result with free. */
Tracing *tracing_open(Planner *planner, Error *error);

/* Takes only so many of the planner's stages for the job. */
void tracing_end_after(Tracing *self, int stages);

/* The last stage's. */
const Space *tracing_space(const Tracing *tracing);

/* Narrows the last stage as `narrowing` says, which needs no space or windows yet, and every other
 * to what that needs. If it `stores_operands`, those of the remainder stay whole. */
bool tracing_narrow(Tracing *tracing, Narrowing *narrowing, bool stores_operands, Error *error);

#endif
