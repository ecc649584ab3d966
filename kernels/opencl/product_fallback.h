/* The portable matrix kernel, in the best tiling that builds and passes its trial. Beside a tensor
 * kernel most jobs never need it, and it is slow to build. So unless it is cached, it is built only
 * when a tile is first left to it, or when a job has gone on long enough to repay that. */
#ifndef KERNELS_OPENCL_PRODUCT_FALLBACK_H
#define KERNELS_OPENCL_PRODUCT_FALLBACK_H

#include "kernels/engine.h"
#include "kernels/opencl/product_portable.h"

/* One thread at a time may use it. */
typedef struct Fallback Fallback;

/* Builds nothing, unless that is quick or sure to be needed. */
Fallback *fallback_open(const Runtime *runtime, const ProductWork *work, Error *error);

/* Builds it now. The verdict is VERDICT_WRONG if no tiling passed. */
bool fallback_build(Fallback *fallback, Verdict *verdict, Error *error);

/* Only after that, and VERDICT_RIGHT. */
const PortableTiling *fallback_tiling(const Fallback *fallback);

/* As portable_multiply. Until the kernel is built, it waits for the chain and reads `redo`. */
bool fallback_multiply(Fallback *fallback, const DeviceProduct *product, cl_mem redo, Chain *chain,
                       Error *error);

/* As portable_mirror. */
bool fallback_mirror(Fallback *fallback, const DeviceProduct *product, Chain *chain, Error *error);

/* Accepts NULL. */
void fallback_close(Fallback *fallback);

#endif
