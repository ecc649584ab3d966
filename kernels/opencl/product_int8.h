/* Builds and launches the int8 tensor kernels. They multiply bytes as they are, and wider integers
 * and float64 by residues; see docs/residues.md. */
#ifndef KERNELS_OPENCL_PRODUCT_INT8_H
#define KERNELS_OPENCL_PRODUCT_INT8_H

#include "kernels/engine.h"
#include "kernels/opencl/product_int8_plan.h"

typedef struct {
    const TensorDesign *design;
    Digest fingerprint;
    int compute_units;
    cl_kernel pack, multiply;
    Int8Plan plan;
    cl_mem planes[2]; /* the left's and the right's, as in the other pairs */

    /* The rest is for residues. */
    cl_int is_signed[2];
    cl_kernel measure, sample, choose, rebuild;
    cl_mem spans[2];
    cl_mem overlaps, choice, residues, redo;
} Int8Kernel;

/* Appends the OpenCL C of a design's kernels. */
void int8_source(Text *source, const ProductWork *work, const TensorDesign *design);

/* Fails unless the kernel builds and fits. Whatever the result, call int8_close. */
bool int8_open(Int8Kernel *kernel, const Runtime *runtime, const ProductWork *work,
               const TensorDesign *design, Error *error);

/* Tries it on whole numbers, whose product is exact. False if it could not even be launched. */
bool int8_try(const Int8Kernel *kernel, const Runtime *runtime, const ProductWork *work,
              Verdict *verdict, Error *error);

/* Computes the tiles of a slab that are wanted. */
typedef struct {
    bool (*run)(const void *context, const DeviceProduct *slab, Chain *chain, Error *error);
    const void *context;
} Redoer;

/* The depth must be at least 1. Without a `redoer`, tiles of floats that it cannot serve stay as
 * they were. */
bool int8_multiply(const Int8Kernel *kernel, const Redoer *redoer, const DeviceProduct *product,
                   Chain *chain, Error *error);

void int8_close(Int8Kernel *kernel);

#endif
