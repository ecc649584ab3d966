/* Fourier transforms on a device, by VkFFT. */
#ifndef KERNELS_OPENCL_TRANSFORM_H
#define KERNELS_OPENCL_TRANSFORM_H

#include "kernels/opencl/runtime.h"
#include "kernels/work.h"

typedef struct Transformer Transformer;

/* Borrows the runtime, and the buffer that holds the lines. Only if transforms_version has one. */
Transformer *transformer_open(const Runtime *runtime, const TransformWork *work, cl_mem lines,
                              Error *error);

/* Queues the filling of all the lines with zeros. */
bool transform_clear_lines(const TransformWork *work, cl_mem lines, cl_command_queue queue,
                           Error *error);

/* Queues the transforms of all the lines, in place and not normalised. They have no events, so the
 * queue must be in order. */
bool transformer_launch(Transformer *transformer, cl_command_queue queue, Error *error);

/* Accepts NULL. */
void transformer_close(Transformer *transformer);

#endif
