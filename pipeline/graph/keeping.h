/* Decides where each temporary is kept, and books it: on the device, in memory, or in TMPDIR. */
#ifndef PIPELINE_GRAPH_KEEPING_H
#define PIPELINE_GRAPH_KEEPING_H

#include "pipeline/graph/planner.h"

/* Counts in the demand the bytes of those temporaries that a GPU would probably keep. */
void keeping_foresee(const Planner *planner, Demand *demand);

/* Gives a stage's temporary its storage, just before the stage runs. */
bool keeping_allocate(const Planner *planner, const PlannedStage *planned, Job *job, Error *error);

void keeping_release(Temporary *temporary, Job *job);

/* Where it is, in words for -v. */
const char *keeping_place(const Temporary *temporary);

#endif
