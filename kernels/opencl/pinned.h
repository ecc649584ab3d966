/* Host memory that a device can read and write at the full speed of the bus. */
#ifndef KERNELS_OPENCL_PINNED_H
#define KERNELS_OPENCL_PINNED_H

#include "kernels/opencl/runtime.h"

/* All zeros holds nothing. */
typedef struct {
    cl_mem buffer;
    char *memory;
    int64_t bytes;
} Pinned;

/* Makes `memory` at least `bytes` long, with unknown contents. Pinning is slow, so what it holds
 * already serves if that is about the right size. Whatever the result, call pinned_release. */
bool pinned_reserve(Pinned *pinned, const Runtime *runtime, cl_command_queue queue, int64_t bytes,
                    Error *error);

void pinned_release(Pinned *pinned, cl_command_queue queue);

#endif
