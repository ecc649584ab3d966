/* The plan for numpy.fft's fft, ifft, rfft and irfft along one axis. */
#ifndef PIPELINE_FFT_PLAN_H
#define PIPELINE_FFT_PLAN_H

#include "core/fill.h"
#include "pipeline/plan/plan.h"

typedef struct {
    Source *source;
    int axis;       /* from the end if negative */
    int64_t length; /* NumPy's n; 0 for its default */
    bool inverse, real;
    DType dtype; /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Fill fill;
} FftJob;

/* Release it with free. Spools a stream of unknown length. Fails with ERROR_DATA if the array does
 * not suit the job. */
Plan *fft_plan(const FftJob *job, Result *result, Demand *demand, Error *error);

#endif
