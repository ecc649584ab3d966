/* The kernels of one Work. On a GPU they are built and tried side by side, in the background, so
 * the job reads meanwhile, and a step waits only for its own. */
#ifndef KERNELS_OPENCL_KERNEL_SET_H
#define KERNELS_OPENCL_KERNEL_SET_H

#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"

typedef struct KernelSet KernelSet;

/* Starts the builds. `work` is borrowed, `queue` is the kernels', and `threads` are for what the
 * host has to do in the device's place. */
KernelSet *kernel_set_open(const Runtime *runtime, const Work *work, cl_command_queue queue,
                           int threads, Engine *engine, Error *error);

/* Waits for all of them, and adds to the engine's notes and verdict. One thread may call it while
 * another launches; a later call adds the verdicts of what those launches have built. */
bool kernel_set_await(KernelSet *set, Error *error);

/* Waits for the kernels of one step. */
bool kernel_set_await_step(KernelSet *set, const Step *step, Error *error);

/* After that. `number` is the launch's within its step. */
bool kernel_set_launch(KernelSet *set, const Launch *launch, int number,
                       const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error);

/* Accepts NULL. */
void kernel_set_close(KernelSet *set);

#endif
