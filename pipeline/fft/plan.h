/* The plan for numpy.fft's fft, ifft, rfft and irfft along one axis, where a pass cannot hold the
 * lines: they are long, or lie across much of the array. */
#ifndef PIPELINE_FFT_PLAN_H
#define PIPELINE_FFT_PLAN_H

#include "kernels/expression.h"
#include "pipeline/plan/plan.h"

typedef struct {
    Source *source;
    int axis;
    int64_t length; /* NumPy's n */
    bool inverse, real;
    DType dtype; /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Fill fill;
} FftJob;

/* A transform of an array of this type, still without its rank and lengths. `wanted` is --dtype. */
Transform fft_transform(bool inverse, bool real, DType argument, DType wanted);

/* NumPy's value for an element of the transform's output. */
Value fft_scale(const Transform *transform, Expression *expression, Value element);

/* Release it with free. The array suits the job, and its shape is known. Fills in the type, shape
 * and storage of `result`. */
Plan *fft_plan(const FftJob *job, Result *result, Demand *demand, Error *error);

#endif
