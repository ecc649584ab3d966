/* Where the tiles that suit an output would cut the inputs into crumbs, the result is first written
 * to a temporary in the inputs' order, and then copied in the output's. The temporary's chunks are
 * as large as lets both tiles hold whole ones. */
#ifndef PIPELINE_RUN_SPOOL_H
#define PIPELINE_RUN_SPOOL_H

#include "pipeline/plan/plan.h"

typedef struct Spool Spool;

/* `grain` is as Plan.input_grain, and `largest_tile` as in Budget. The sink's shape is known. */
Spool *spool_open(const Shape *grain, const Sink *sink, int64_t largest_tile, Error *error);

Sink *spool_sink(Spool *spool);

/* The plan that copies what that was given. */
Plan *spool_copying(Spool *spool);

void spool_close(Spool *spool);

#endif
