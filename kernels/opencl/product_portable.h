/* Builds and launches cl/product_portable.cl. */
#ifndef KERNELS_OPENCL_PRODUCT_PORTABLE_H
#define KERNELS_OPENCL_PRODUCT_PORTABLE_H

#include "kernels/opencl/product_table.h"
#include "kernels/opencl/product_task.h"

typedef struct {
    PortableTiling tiling;
    cl_kernel multiply, add_slices, mirror;
    Digest fingerprint;
    int64_t wanted_groups; /* enough to fill the device */
    cl_mem slices;         /* partial products, for results too small to fill it */
    int64_t slice_elements;
} PortableKernel;

/* Whatever the result, call portable_close. */
bool portable_open(PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                   const PortableTiling *tiling, Error *error);

/* Whether that would be quick. */
bool portable_is_cached(const Runtime *runtime, const ProductWork *work,
                        const PortableTiling *tiling);

/* With `redo`, a flag for each TILE square of the result, computes only the flagged ones. */
bool portable_multiply(const PortableKernel *kernel, const DeviceProduct *product, cl_mem redo,
                       Chain *chain, Error *error);

/* Fills in the upper triangles of a symmetric result. */
bool portable_mirror(const PortableKernel *kernel, const DeviceProduct *product, Chain *chain,
                     Error *error);

void portable_close(PortableKernel *kernel);

#endif
