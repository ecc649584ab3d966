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
} PortableTiling;

int portable_items(const PortableTiling *tiling);

/* The best tiling for the work, and then, as `attempt` counts up from 0, ever more modest ones for
 * a device that cannot run it. NULL when there are no more. */
const PortableTiling *choose_portable_tiling(const Device *device, const ProductWork *work,
                                             int attempt);

#endif
