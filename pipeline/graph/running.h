/* Runs the stages that a planner has added, in turn. */
#ifndef PIPELINE_GRAPH_RUNNING_H
#define PIPELINE_GRAPH_RUNNING_H

#include "pipeline/graph/planner.h"

/* Call it when all stages are added: what they ask together. Its sources live as long as the graph.
 */
bool planner_demand(Planner *planner, Demand *demand);

/* Leaves the sinks uncommitted, and keeps the temporaries that the last stage has read. */
bool planner_run(Planner *planner, Job *job, Sink *const *sink, Error *error);

#endif
