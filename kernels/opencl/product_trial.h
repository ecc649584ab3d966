/* Tries a matrix kernel on a product of small integers, which is exact in any order. */
#ifndef KERNELS_OPENCL_PRODUCT_TRIAL_H
#define KERNELS_OPENCL_PRODUCT_TRIAL_H

#include "kernels/engine.h"
#include "kernels/opencl/product_tensor.h"

bool portable_try(const PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                  Verdict *verdict, Error *error);

/* `fallback` redoes its tiles. */
bool tensor_try(const TensorKernel *tensor, Fallback *fallback, const Runtime *runtime,
                const ProductWork *work, Verdict *verdict, Error *error);

#endif
