/* The values that a program's integer nodes can take, as long as nothing faults. */
#ifndef KERNELS_HOST_RANGES_H
#define KERNELS_HOST_RANGES_H

#include "kernels/program.h"

__extension__ typedef __int128 i128;

typedef struct {
    i128 low, high;
} Interval;

/* Lanes are named by their Kind, from KIND_u8 to KIND_u64. This stands for integers beyond all. */
#define NO_LANES KIND_Wide

/* Of node `number`, given those of the nodes before it. Of a node that is no integer, or of which
 * nothing is known, it is one that no lanes hold. */
Interval node_range(const Program *program, int number, const Interval *range);

/* If the node loads bits that a cast has just stored, and gets the cast's integer back, this is the
 * node of that. Else NO_NODE. */
int node_before_cast(const Program *program, const ProgramNode *node, const Interval *range);

Interval interval_union(Interval a, Interval b);

/* Of two that lanes hold. */
Interval interval_product(Interval a, Interval b);

/* Whether every magnitude is below 2^bits. */
bool interval_is_within(Interval range, int bits);

/* The narrowest that hold it: in two's complement if it reaches below 0, and else unsigned. */
Kind interval_lanes(Interval range);

/* The top bit of those lanes if it reaches below 0, and else 0. */
u64 interval_sign(Interval range, Kind lanes);

#endif
