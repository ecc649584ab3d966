/* A routine that picks from each line of a block the elements that a line of indexes names. */
#ifndef KERNELS_SORT_GATHER_H
#define KERNELS_SORT_GATHER_H

#include "kernels/routine.h"

/* The arrays of a launch; it needs no workspace. The inputs broadcast along the other axes. The
 * indexes are int32, from 0 to the length of the values' lines, which is not 0. */
enum { GATHER_OUTPUT, GATHER_VALUES = 2, GATHER_INDEXES };

typedef struct {
    Routine base;
    int axis;
    int element_size;
} Gatherer;

void gatherer_init(Gatherer *gatherer, int axis, int element_size);

#endif
