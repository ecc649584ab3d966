/* Tries freshly built transforms on a line whose spectrum the host can check, since some compilers
 * get VkFFT's kernels wrong without a word. */
#ifndef KERNELS_OPENCL_TRANSFORM_TRIAL_H
#define KERNELS_OPENCL_TRANSFORM_TRIAL_H

#include "kernels/opencl/vkfft.h"

/* Overwrites `lines`. Fails with ERROR_UNAVAILABLE if the answer is wrong. */
bool vkfft_try(Vkfft *vkfft, const Transform *transform, cl_mem lines, cl_command_queue queue,
               const char *device, Error *error);

#endif
