/* Buffers that a device holds from one work to the next, and the copies between them and a slot. */
#ifndef KERNELS_OPENCL_HELD_H
#define KERNELS_OPENCL_HELD_H

#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"

/* What an engine's held buffers share. It borrows all but the kernel, which is NULL until the first
 * buffer is opened, and which the engine releases. */
typedef struct {
    const Runtime *runtime;
    cl_command_queue queue; /* on which the buffers are written */
    Traffic *traffic;
    cl_kernel kernel;
    int64_t group_items;
    Verdict verdict; /* of the kernel; if it is wrong, nothing is held */
} Holder;

/* The contract of EngineOps.hold. */
RemoteBuffer *held_open(Holder *holder, int64_t bytes, Error *error);

/* Queues a copy whose dense side starts `offset` bytes into `dense`: to there if it `gathers`, and
 * else from there. Not for two threads at once. */
bool held_copy(const Copy *copy, cl_mem dense, int64_t offset, bool gathers, Chain *chain,
               Error *error);

#endif
