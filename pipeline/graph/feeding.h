/* Spares the temporary of a product whose only reader can fold its blocks as they are finished. */
#ifndef PIPELINE_GRAPH_FEEDING_H
#define PIPELINE_GRAPH_FEEDING_H

#include "pipeline/graph/planner.h"

/* Once all stages are planned: marks those that their readers will run, and keeps what they read
 * until then. */
void feed_readers(Planner *planner);

#endif
