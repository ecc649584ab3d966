/* Builds and launches the tensor kernels: pack both sides, multiply, and let the portable kernel
 * redo the tiles that could not be trusted. */
#ifndef KERNELS_OPENCL_PRODUCT_TENSOR_H
#define KERNELS_OPENCL_PRODUCT_TENSOR_H

#include "kernels/opencl/product_fallback.h"
#include "kernels/opencl/product_slabs.h"

/* One side, packed. */
typedef struct {
    cl_mem blocks;
    cl_mem lines;
} Packed;

typedef struct {
    const TensorDesign *design;
    Digest fingerprint;
    int compute_units;
    int tiles_across; /* that a work-group takes at a turn */
    cl_kernel pack, multiply;
    Slabs slabs;
    Packed left, right;
    cl_mem redo;
} TensorKernel;

/* Appends the OpenCL C of a design's kernels. */
void tensor_source(Text *source, const ProductWork *work, const TensorDesign *design);

/* Fails unless the kernel builds, fits and launches. Whatever the result, call tensor_close. */
bool tensor_open(TensorKernel *kernel, const Runtime *runtime, const ProductWork *work,
                 const TensorDesign *design, Error *error);

/* The depth must be at least 1. */
bool tensor_multiply(const TensorKernel *kernel, Fallback *fallback, const DeviceProduct *product,
                     Chain *chain, Error *error);

void tensor_close(TensorKernel *kernel);

#endif
