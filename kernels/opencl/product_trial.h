/* Tries a freshly built matrix kernel on a product whose answer is known, since some compilers get
 * it wrong without a word. */
#ifndef KERNELS_OPENCL_PRODUCT_TRIAL_H
#define KERNELS_OPENCL_PRODUCT_TRIAL_H

#include "kernels/opencl/product_portable.h"

/* Fails with ERROR_UNAVAILABLE if the answer is wrong. */
bool portable_try(const PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                  Error *error);

#endif
