/* Chooses how many of an FFT's lines the engine holds at once, and the pieces in which they move.
 */
#ifndef PIPELINE_FFT_BLOCKS_H
#define PIPELINE_FFT_BLOCKS_H

#include "pipeline/fft/schedule.h"

/* The contract of PlanOps.arrange; also starts the schedule. Streams whose order the blocks cannot
 * keep are spooled, at either end. Fails with ERROR_UNAVAILABLE if one line does not fit. */
bool fft_choose_blocks(Plan *plan, FftSchedule *schedule, const Sink *sink, const Budget *budget,
                       Error *error);

#endif
