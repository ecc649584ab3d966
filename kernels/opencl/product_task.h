/* A matrix product as the device's kernels take it. */
#ifndef KERNELS_OPENCL_PRODUCT_TASK_H
#define KERNELS_OPENCL_PRODUCT_TASK_H

#include "kernels/opencl/runtime.h"
#include "kernels/work.h"

#include "kernels/cl/product_task.cl"

typedef struct {
    Task task;
    cl_mem left, right, out;
    /* For what an int8 kernel leaves of a slab: a flag for each TILE square that is wanted, and a
     * first byte that is 0 if none is. Otherwise NULL. */
    cl_mem wanted, is_any_wanted;
} DeviceProduct;

/* Adds the Task type, and the macros that say along which axis each side is contiguous. */
static inline void add_task_definitions(Text *source, const Product *product)
{
    text_printf(source, "%s#define LEFT_ALONG_DEPTH %d\n#define RIGHT_ALONG_DEPTH %d\n",
                cl_product_task, product->left.along_depth, product->right.along_depth);
}

#endif
