/* Tries VkFFT's kernels on a line whose spectrum the host can check. */
#ifndef KERNELS_OPENCL_TRANSFORM_TRIAL_H
#define KERNELS_OPENCL_TRANSFORM_TRIAL_H

#include "kernels/engine.h"
#include "kernels/opencl/vkfft.h"

/* May overwrite `lines`. */
bool vkfft_try(Vkfft *vkfft, const Runtime *runtime, const Transform *transform, cl_mem lines,
               Verdict *verdict, Error *error);

#endif
