/* Fourier transforms on a device. */
#ifndef KERNELS_OPENCL_TRANSFORM_H
#define KERNELS_OPENCL_TRANSFORM_H

#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"
#include "kernels/work.h"

typedef struct Transformer Transformer;

TransformCosting device_transform_cost;

/* Builds the kernels and tries them. Borrows the runtime. Only if vkfft_version has one. */
Transformer *transformer_open(const Runtime *runtime, const Transform *transform, Verdict *verdict,
                              Error *error);

/* All launches share one working buffer, so they must go to one queue, which is in order. */
bool transformer_launch(Transformer *transformer, const TransformLaunch *launch,
                        const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error);

/* Accepts NULL. */
void transformer_close(Transformer *transformer);

#endif
