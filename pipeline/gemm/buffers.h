/* Gives a product's panels and sums their places, and sizes the pieces in which they move. */
#ifndef PIPELINE_GEMM_BUFFERS_H
#define PIPELINE_GEMM_BUFFERS_H

#include "pipeline/gemm/state.h"

/* For the schedule's blocks. Sets the sizes of the resident buffers and of a slot. */
void gemm_arrange_buffers(Gemm *self, const Sink *sink, const Budget *budget);

/* The same for the two sides alone. */
void gemm_arrange_panels(Gemm *self, const Budget *budget);

/* Leaves the rest of the engine's memory to its kernels. */
void gemm_allow_working_memory(Gemm *self, const Budget *budget);

#endif
