/* Matrix products on a device, by the best kernel that it can run. */
#ifndef KERNELS_OPENCL_PRODUCT_H
#define KERNELS_OPENCL_PRODUCT_H

#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"
#include "kernels/work.h"

typedef struct Multiplier Multiplier;

Multiplier *multiplier_open(const Runtime *runtime, const ProductWork *work, Error *error);

/* Names the kernel in use, and any that could not be. */
const char *multiplier_description(const Multiplier *multiplier);

/* VERDICT_WRONG if no kernel passed its trial. It must then not be launched. */
Verdict multiplier_verdict(const Multiplier *multiplier);

/* Builds the kernels that a short job can do without, as a long one comes to. */
bool multiplier_complete(const Multiplier *multiplier, Error *error);

bool multiplier_launch(const Multiplier *multiplier, const Product *product,
                       const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error);

/* Accepts NULL. */
void multiplier_close(Multiplier *multiplier);

#endif
