/* Cuts a product into slabs whose packed copies fit in the scratch memory. */
#ifndef KERNELS_OPENCL_PRODUCT_SLABS_H
#define KERNELS_OPENCL_PRODUCT_SLABS_H

#include "kernels/opencl/product_task.h"

/* What a kernel needs of its slabs. */
typedef struct {
    int64_t widest, deepest;               /* powers of two */
    int64_t line_multiple, depth_multiple; /* to which packed copies are padded */
    int64_t value_bytes;                   /* of a packed value */
    int64_t line_bytes;                    /* kept for each line besides */
    int64_t result_bytes;                  /* kept for each element of a slab's result */
} SlabNeeds;

typedef struct {
    SlabNeeds needs;
    int64_t rows, columns, depth; /* the most that a slab has, padding included */
} Slabs;

/* Fails if not even the smallest slab fits. */
bool slabs_choose(Slabs *slabs, const SlabNeeds *needs, const Device *device,
                  const ProductWork *work, Error *error);

typedef struct {
    /* Packs the slab's left or right side, in place of the last one. */
    bool (*pack)(const void *kernel, const DeviceProduct *slab, bool is_left, Chain *chain,
                 Error *error);
    /* Multiplies those. If the slab is a triangle, the packed right side serves as both. */
    bool (*multiply)(const void *kernel, const DeviceProduct *slab, Chain *chain, Error *error);
} SlabSteps;

/* Runs the steps for each slab of each matrix. The depth must be at least 1. */
bool slabs_multiply(const Slabs *slabs, const SlabSteps *steps, const void *kernel,
                    const DeviceProduct *product, Chain *chain, Error *error);

#endif
