/* Complex Fourier transforms by VkFFT, in place in one buffer. */
#ifndef KERNELS_OPENCL_VKFFT_H
#define KERNELS_OPENCL_VKFFT_H

#include "kernels/opencl/runtime.h"
#include "kernels/transform.h"

typedef struct Vkfft Vkfft;

/* For `at_once` whole complex lines of several values, whatever the transform's kind. Borrows the
 * runtime and the buffer. */
Vkfft *vkfft_open(const Runtime *runtime, const Transform *transform, cl_mem lines, Error *error);

/* Queues the transforms of all the lines. They have no events, so the queue must be in order. */
bool vkfft_launch(Vkfft *vkfft, cl_command_queue queue, Error *error);

/* Accepts NULL. */
void vkfft_close(Vkfft *vkfft);

#endif
