/* Reads the arguments that the filters of scipy.ndimage share. Failures go to the graph's error. */
#ifndef PIPELINE_OPS_FILTER_ARGUMENTS_H
#define PIPELINE_OPS_FILTER_ARGUMENTS_H

#include "pipeline/ops/filter.h"
#include "pipeline/ops/ops.h"

typedef struct {
    Call *call;
    Node *x;
    AxisList axes;
    Filter filter;
} FilterCall;

/* Reads x, axis= or axes=, mode= and cval=. */
bool filter_call_begin(FilterCall *self, Call *call, FilterKind kind);

/* What the argument of that name gives for axes.axis[i]: its item if it is a tuple, and else
 * itself. NULL if it has not one item for each axis. */
const Object *filter_call_item(const FilterCall *self, const char *name, int i);

/* Gives axes.axis[i] a window of that size, placed by origin=; `reverses` for a convolution. */
bool filter_call_place(FilterCall *self, int i, int64_t size, bool reverses);

/* The same for each of the axes, by size=. */
bool filter_call_sizes(FilterCall *self);

/* Weights, or a footprint. The values live as long as the graph. */
typedef struct {
    int64_t count;
    double *real, *imaginary; /* the second is NULL unless they are complex */
} Weights;

/* Computes the argument of that name, which has an axis for each of the filter's, and gives those
 * their windows. */
bool filter_call_weights(FilterCall *self, const char *name, bool reverses, Weights *weights);

/* Room for so many weights, within --memory. */
double *filter_call_allocate(const FilterCall *self, int64_t count);

#endif
