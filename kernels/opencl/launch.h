/* Turns a program into an OpenCL kernel, and queues its launches. */
#ifndef KERNELS_OPENCL_LAUNCH_H
#define KERNELS_OPENCL_LAUNCH_H

#include "kernels/opencl/runtime.h"
#include "kernels/work.h"

/* A slot's output buffer starts with a status word for each launch. */
enum { STATUS_BYTES = MAX_LAUNCHES * sizeof(uint32_t) };
#define STATUS_NO_FAULT UINT32_MAX

/* Where a launch's offset lies in the device's buffer: BUFFER_OUTPUT's count from after the status.
 */
static inline int64_t device_offset(BufferId buffer, int64_t offset)
{
    return offset + (buffer == BUFFER_OUTPUT ? STATUS_BYTES : 0);
}

typedef struct {
    const Program *program;
    int rank;
    int64_t group_items;
    cl_kernel kernel;
    Digest fingerprint;
} ProgramKernel;

/* For launches of up to `rank` axes. The program's constants are arguments, not part of the code.
 * Work-groups shrink until the device can run them. */
bool program_kernel_build(ProgramKernel *kernel, const Runtime *runtime, const Program *program,
                          int rank, Error *error);

/* `number` is the launch's within its step. */
bool program_kernel_launch(const ProgramKernel *kernel, const ProgramLaunch *launch, int number,
                           const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error);

/* In program_trial.c: the TrialFunction for a ProgramKernel. */
bool program_trial(Trial *trial, const void *kernel);

#endif
