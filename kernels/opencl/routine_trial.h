/* What RoutineOps.trial works with. It makes a small twin of its routine, which must need no other
 * kernels, and gives that a launch on both engines. */
#ifndef KERNELS_OPENCL_ROUTINE_TRIAL_H
#define KERNELS_OPENCL_ROUTINE_TRIAL_H

#include "kernels/opencl/routine.h"
#include "kernels/opencl/trial.h"

struct RoutineTrial {
    Trial *trial;
    const DeviceRoutine *device;
    RoutineLaunch launch;
    const char *got, *wanted; /* the first array, after routine_trial_launch */
};

/* Gives the launch an array, and returns it to be filled in. */
void *routine_trial_array(RoutineTrial *self, int number, Shape shape, int64_t element_bytes);

/* The same, filled in with made-up values. */
bool routine_trial_input(RoutineTrial *self, int number, Shape shape, DType dtype,
                         ValueRange range);

/* Adds the workspace that RoutineOps.workspace asks for, unless the launch has one. Arrays keep
 * what an earlier call left in them. */
bool routine_trial_launch(RoutineTrial *self, const Routine *twin);

/* Launches it, and expects the same bits in the first array. */
bool routine_trial_exactly(RoutineTrial *self, const Routine *twin);

/* The same for floats of `size` bytes that may differ by `tolerance`. */
bool routine_trial_nearly(RoutineTrial *self, const Routine *twin, int size, double tolerance);

/* Tries the kernels that `device` has built for the routine. */
bool device_routine_try(const DeviceRoutine *device, const Routine *routine, Verdict *verdict,
                        Error *error);

#endif
