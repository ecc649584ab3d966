/* Host memory that a device can read and write at the full speed of the bus. */
#ifndef KERNELS_OPENCL_PINNED_H
#define KERNELS_OPENCL_PINNED_H

#include "kernels/opencl/runtime.h"

typedef struct PinnedBuffer PinnedBuffer;

/* Pieces of memory, in one buffer, or in several if the device allows none so large. All zeros
 * holds nothing. */
typedef struct {
    PinnedBuffer *buffers;
    int64_t unclaimed; /* bytes of the pieces that are still to be taken */
} Pinned;

/* Takes back all pieces, and prepares for new ones of `bytes` in all. Pinning is slow, so what it
 * holds already serves again if that is about the right size. */
void pinned_begin(Pinned *pinned, cl_command_queue queue, int64_t bytes);

/* The next piece, with unknown contents, or NULL. Whatever the result, call pinned_release. */
char *pinned_take(Pinned *pinned, const Runtime *runtime, cl_command_queue queue, int64_t bytes,
                  Error *error);

void pinned_release(Pinned *pinned, cl_command_queue queue);

#endif
