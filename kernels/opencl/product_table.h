/* Which matrix kernel serves which device, type and shape. */
#ifndef KERNELS_OPENCL_PRODUCT_TABLE_H
#define KERNELS_OPENCL_PRODUCT_TABLE_H

#include "kernels/opencl/devices.h"
#include "kernels/work.h"

/* The sizes of cl/product_portable.cl. */
typedef struct {
    int tile_rows, tile_columns, tile_depth;
    int item_rows, item_columns;
    int unroll;
    bool is_direct; /* without local memory or barriers */
} PortableTiling;

int portable_items(const PortableTiling *tiling);

/* The best tiling for the work, and then, as `attempt` counts up from 0, ever more modest ones for
 * a device that cannot run it. NULL when there are no more. */
const PortableTiling *choose_portable_tiling(const Device *device, const ProductWork *work,
                                             int attempt);

/* A kernel for NVIDIA's tensor cores, made of cl/tensor_tiles.cl and the files that follow it. */
typedef struct {
    const char *name;
    Kind element;
    int architecture;      /* the oldest that it runs on */
    int last_architecture; /* the newest that it is chosen for */
    const char *files[5];
    int fragments_across; /* of each warp */
    int stage_depth, stages;
    bool is_wgmma; /* a work-group for each multiprocessor, with a warp that copies */
} TensorDesign;

/* Such a design follows cl/int8_tiles.cl instead, and serves wider elements too, by residues. */
static inline bool is_int8_design(const TensorDesign *design)
{
    return design->element == KIND_u8;
}

/* How many terms wgmma may add up itself. */
int tensor_sum_depth(const ProductWork *work);

/* Sets `design` to the best tensor kernel for the work, and as `attempt` counts up from 0 to the
 * next best; to NULL when only the portable kernel is left. GPUPROC_GEMM_KERNEL overrides the
 * choice, and it fails only if that names no kernel. */
bool choose_tensor_design(const Device *device, const ProductWork *work, int attempt,
                          const TensorDesign **design, Error *error);

#endif
