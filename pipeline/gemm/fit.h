/* Fits a product into its budget: tiles that multiply side by side, or else resident blocks. */
#ifndef PIPELINE_GEMM_FIT_H
#define PIPELINE_GEMM_FIT_H

#include "pipeline/gemm/state.h"

/* Chooses the blocks and arranges their buffers, spooling streams if need be. Stops short of the
 * buffers if it sets the plan's wants_seekable_sink. */
bool gemm_fit(Gemm *self, const Sink *sink, const Budget *budget, Error *error);

/* What its blocks must meet, within `memory` bytes of the engine. */
BlockProblem gemm_pose_blocks(const Gemm *self, const Sink *sink, const Budget *budget,
                              int64_t memory);

#endif
