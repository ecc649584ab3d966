/* Selection networks: Batcher's merge exchange, without what one rank does not need. */
#ifndef KERNELS_FILTER_NETWORK_H
#define KERNELS_FILTER_NETWORK_H

#include <stdbool.h>
#include <stdint.h>

/* Bisection is as fast for more. Sorting that many takes 395 comparators. */
enum { MOST_WIRES = 50, MOST_COMPARATORS = 400 };

/* Leaves the lesser of two wires in `low`, and the greater in `high`, as far as they are needed. */
typedef struct {
    uint8_t low, high;
    bool needs_low, needs_high;
} Comparator;

typedef struct {
    int wires, rank;
    int comparators;
    Comparator comparator[MOST_COMPARATORS];
} Network;

/* After it, wire number `rank` has the value of that rank. */
void network_init(Network *network, int wires, int rank);

#endif
