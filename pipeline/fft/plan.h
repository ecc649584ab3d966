/* The plan for numpy.fft's fft, ifft, rfft and irfft along one axis. */
#ifndef PIPELINE_FFT_PLAN_H
#define PIPELINE_FFT_PLAN_H

#include "core/fill.h"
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

/* Release it with free. The array suits the job, and its shape is known. Fills in the type, shape
 * and storage of `result`. */
Plan *fft_plan(const FftJob *job, Result *result, Demand *demand, Error *error);

#endif
