/* Turns a program into an OpenCL kernel, and launches it. */
#ifndef KERNELS_OPENCL_SWEEP_H
#define KERNELS_OPENCL_SWEEP_H

#include "kernels/opencl/runtime.h"
#include "kernels/work.h"

/* A slot's output buffer starts with a status word for each sweep; BUFFER_OUTPUT's offsets count
 * from after them. */
enum { STATUS_BYTES = MAX_SWEEPS * sizeof(uint32_t) };
#define STATUS_NO_FAULT UINT32_MAX

typedef struct {
    const Program *program;
    int rank;
    int64_t group_items;
    cl_kernel kernel;
} SweepKernel;

/* For sweeps of up to `rank` axes. The program's constants are arguments, not part of the code.
 * Work-groups shrink until the device can run them. */
bool sweep_kernel_build(SweepKernel *kernel, const Runtime *runtime, const Program *program,
                        int rank, Error *error);

/* `number` is the sweep's within its step. */
bool sweep_kernel_launch(const SweepKernel *kernel, const Sweep *sweep, int number,
                         const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error);

#endif
