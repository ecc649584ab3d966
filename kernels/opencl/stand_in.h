/* The host runs the launches that a device cannot be given, on the device's own buffers. So plans
 * need not know. Each such launch waits for the device, and the device for it. */
#ifndef KERNELS_OPENCL_STAND_IN_H
#define KERNELS_OPENCL_STAND_IN_H

#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"

/* All zeros stands in for nothing. */
typedef struct {
    Verdict program[MAX_LAUNCHES], routine[MAX_ROUTINES], transform[MAX_TRANSFORMS], products;
    bool takes_deep; /* also the folds and products that would give a work-item long loops */
    Work work;       /* the part that is the host's */
    int threads;
    Engine *host; /* NULL if there is none */
} StandIn;

/* Once the verdicts are in: prepares for all that is not VERDICT_RIGHT, and adds to the engine's
 * verdict and notes. `work` is borrowed. */
bool stand_in_open(StandIn *self, const Work *work, int threads, Engine *engine, Error *error);

/* After that, takes one more program. */
bool stand_in_add_program(StandIn *self, int number, Verdict verdict, Error *error);

bool stand_in_takes(const StandIn *self, const Launch *launch);

/* `number` is the launch's within its step. A fault goes to the status, as a kernel's would. */
bool stand_in_launch(const StandIn *self, const Launch *launch, int number,
                     const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error);

/* Leaves it all zeros. */
void stand_in_close(StandIn *self);

#endif
