/* One shard's share of a job: its stages, narrowed, and the part that they write. */
#ifndef PIPELINE_SHARD_SHARE_H
#define PIPELINE_SHARD_SHARE_H

#include "formats/parts/part.h"
#include "pipeline/graph/planner.h"
#include "pipeline/shard/cut.h"

typedef struct {
    Result result; /* of the part */
    Demand demand;
    Cut cut;

    Planner *planner;
    Part part;
    Remainder remainder;
    bool stores_operands;
    Text formula, names; /* of the recipe */
} Share;

/* Chooses the cut of a planner's one output, and narrows its stages; call it in place of
 * planner_demand. Borrows the planner. Fails with ERROR_USAGE if the job cannot be cut, and then
 * sets any `culprits`. */
Share *share_open(Planner *planner, const OutputOptions *output, const Fill *fill,
                  Culprits *culprits);

/* Leaves the part's sink uncommitted. */
bool share_run(Share *share, Job *job, Sink *sink, Error *error);

/* Accepts NULL. */
void share_close(Share *share);

#endif
