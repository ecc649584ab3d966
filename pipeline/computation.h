/* The arithmetic of a task: a formula, what its names stand for, and the results that are wanted.
 */
#ifndef PIPELINE_COMPUTATION_H
#define PIPELINE_COMPUTATION_H

#include "pipeline/formula/builder.h"
#include "pipeline/graph/fused_stage.h"
#include "pipeline/shard/share.h"

typedef struct {
    int variable;   /* NO_VARIABLE for the value of the script */
    bool is_netcdf; /* see graph_put_steps_first */
    Fill fill;
} Wanted;

typedef enum {
    GOAL_ARRAYS,  /* each that is wanted goes to a sink */
    GOAL_SHARE,   /* the one is for computation_share, which has the demand */
    GOAL_FIGURES, /* they are up to MAX_REDUCTIONS whole reductions, to be asked for after the run
                   */
    GOAL_FUSION,  /* the one is only fused, for a caller that evaluates it in its own way */
} ComputationGoal;

/* All of it is borrowed; `argument` and `wanted` only by computation_open. */
typedef struct {
    const Syntax *syntax;
    const Argument *argument; /* for the syntax's first variables */
    int arguments;
    Rules rules; /* but for its script */
    ComputationGoal goal;
    const Wanted *wanted;
    int results;
} Request;

typedef struct Computation Computation;

/* Checks shapes, types and coordinates, and plans the stages. Spools the streams that those could
 * not read in order, once. Reads nothing else, but for the arrays that are used as indexes. */
Computation *computation_open(const Request *request, Error *error);

const Demand *computation_demand(const Computation *computation);
const Result *computation_result(const Computation *computation, int number);

/* For GOAL_FUSION. NULL if the formula takes more than one stage. */
const Fusion *computation_fusion(const Computation *computation);

/* `sink` has one for each array that is wanted. Leaves them uncommitted. */
bool computation_run(Computation *computation, Job *job, Sink *const *sink, Error *error);

/* For GOAL_SHARE; as share_open. Errors go where those of computation_open did. */
Share *computation_share(Computation *computation, const OutputOptions *output, Culprits *culprits);

/* After a run for GOAL_FIGURES. */
const Figure *computation_figure(const Computation *computation, int number);

/* Accepts NULL. */
void computation_close(Computation *computation);

#endif
