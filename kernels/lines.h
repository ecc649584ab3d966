/* The lines along one axis of a dense array. */
#ifndef KERNELS_LINES_H
#define KERNELS_LINES_H

#include "core/shape.h"

/* The array as outer x length x inner, so that `inner` lines are interleaved. */
typedef struct {
    int64_t outer, length, inner;
} AxisLines;

static inline AxisLines lines_along(const Shape *shape, int axis)
{
    AxisLines lines = {1, shape->dim[axis], 1};
    for (int own = 0; own < shape->rank; own++)
        if (own != axis)
            *(own < axis ? &lines.outer : &lines.inner) *= shape->dim[own];
    return lines;
}

#endif
