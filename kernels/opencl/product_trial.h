/* Tries a matrix kernel on a product of small integers, which is exact in any order. */
#ifndef KERNELS_OPENCL_PRODUCT_TRIAL_H
#define KERNELS_OPENCL_PRODUCT_TRIAL_H

#include "kernels/engine.h"
#include "kernels/opencl/product_portable.h"

bool portable_try(const PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                  Verdict *verdict, Error *error);

#endif
