/* What a routine gets for its half on a device. */
#ifndef KERNELS_OPENCL_ROUTINE_H
#define KERNELS_OPENCL_ROUTINE_H

#include "kernels/opencl/runtime.h"
#include "kernels/routine.h"

struct DeviceRoutine {
    const Runtime *runtime;
    cl_mem table; /* NULL if the routine has none */
    cl_kernel kernel[MAX_ROUTINE_KERNELS];
    int64_t group_items; /* these two are the routine's to set and use */
    const void *method;
    char notes[128]; /* for -v, if it has a choice of kernels */
    Digest fingerprint;
};

struct DeviceCall {
    const DeviceRoutine *device;
    const RoutineLaunch *launch;
    cl_mem buffer[MAX_ROUTINE_ARRAYS];
    int64_t offset[MAX_ROUTINE_ARRAYS]; /* bytes */
    Chain *chain;
};

/* An array's two kernel arguments: `global char *`, and a `long` to add to that. */
#define ARRAY_ARGUMENTS(call, number) \
    BUFFER_ARGUMENT((call)->buffer[number]), ARGUMENT((call)->offset[number])

/* `device` must be all zeros. Whatever the result, call device_routine_close. */
bool device_routine_open(DeviceRoutine *device, const Routine *routine, const Runtime *runtime,
                         cl_command_queue queue, Error *error);

bool device_routine_load_table(DeviceRoutine *device, const Routine *routine,
                               cl_command_queue queue, Error *error);

/* For RoutineOps.build: builds `source`, which it frees, and takes the kernels of the NULL-ended
 * `names`. Sets group_items to `items`, halved until the device can run them all. */
bool device_routine_build(DeviceRoutine *device, Text *source, const char *const *names,
                          int64_t items, Error *error);

/* For RoutineOps.queue: runs a kernel on at least so many work-items, in groups of group_items.
 * `is_followed` is as in Grid. */
bool device_call_queue(const DeviceCall *call, int kernel, int64_t items, bool is_followed,
                       const Argument *arguments, Error *error);

bool device_routine_launch(const DeviceRoutine *device, const Routine *routine,
                           const RoutineLaunch *launch, const cl_mem buffer[BUFFER_COUNT],
                           Chain *chain, Error *error);

/* Leaves it all zeros. */
void device_routine_close(DeviceRoutine *device);

#endif
