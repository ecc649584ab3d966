/* What each integer instruction becomes in lanes, and which others share a loop. */
#ifndef KERNELS_HOST_LANE_INSTRUCTIONS_H
#define KERNELS_HOST_LANE_INSTRUCTIONS_H

#include "kernels/host/lane_writer.h"

/* Writes the original's node `number`, whose range must be known, and returns the new node. Returns
 * NO_NODE if the instruction is best left as it is. */
int compute_in_lanes(LaneWriter *writer, int number);

Opcode lane_product(Kind lanes);

#endif
