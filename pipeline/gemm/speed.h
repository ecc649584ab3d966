/* Times a device on made-up products. A real block would be too dear a test: on a slow device it
 * can take longer than the whole job on a fast one. */
#ifndef PIPELINE_GEMM_SPEED_H
#define PIPELINE_GEMM_SPEED_H

#include "pipeline/gemm/schedule.h"

/* The contract of PlanOps.estimate, for a block with all its depth. Takes some tens of
 * milliseconds. */
bool gemm_block_seconds(const GemmSchedule *schedule, const ProductWork *work, Engine *engine,
                        double *estimate, Error *error);

#endif
