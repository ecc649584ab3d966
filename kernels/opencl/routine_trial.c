#include "kernels/opencl/routine_trial.h"

#include "core/sizes.h"

/* Each array has the buffer of its own number. */
_Static_assert((int)MAX_ROUTINE_ARRAYS <= (int)BUFFER_OUTPUT, "that buffer starts with a status");

void *routine_trial_array(RoutineTrial *self, int number, Shape shape, int64_t element_bytes)
{
    self->launch.array[number] = (RoutineArray){{(BufferId)number, 0}, {.size = shape}};
    self->launch.arrays = (int)max64(self->launch.arrays, number + 1);
    return trial_buffer(self->trial, (BufferId)number, shape_elements(&shape) * element_bytes);
}

bool routine_trial_input(RoutineTrial *self, int number, Shape shape, DType dtype, ValueRange range)
{
    void *array = routine_trial_array(self, number, shape, dtype_size(dtype));
    if (array)
        trial_fill(self->trial, array, shape_elements(&shape), dtype, range);
    return array != NULL;
}

bool routine_trial_launch(RoutineTrial *self, const Routine *twin)
{
    Trial *trial = self->trial;
    const RoutineLaunch *launch = &self->launch;
    if (!trial->data[ROUTINE_WORKSPACE] && twin->ops->workspace) {
        int64_t bytes =
            max64(routine_workspace(twin, launch, true), routine_workspace(twin, launch, false));
        if (!routine_trial_array(self, ROUTINE_WORKSPACE, (Shape){0}, bytes))
            return false;
    }
    DeviceRoutine device = *self->device;
    device.table = NULL;
    bool done =
        trial_upload(trial) &&
        device_routine_load_table(&device, twin, trial->chain.queue, trial->error) &&
        device_routine_launch(&device, twin, launch, trial->buffer, &trial->chain, trial->error) &&
        (self->got = trial_download(trial, launch->array[ROUTINE_OUTPUT].place.buffer));
    release_buffer(device.table);
    if (done)
        routine_run(twin, launch, trial->data);
    self->wanted = trial->data[ROUTINE_OUTPUT];
    return done;
}

bool routine_trial_exactly(RoutineTrial *self, const Routine *twin)
{
    if (!routine_trial_launch(self, twin))
        return false;
    trial_expect_same(self->trial, self->got, self->wanted, self->trial->bytes[ROUTINE_OUTPUT]);
    return true;
}

bool routine_trial_nearly(RoutineTrial *self, const Routine *twin, int size, double tolerance)
{
    if (!routine_trial_launch(self, twin))
        return false;
    for (int64_t i = 0; i < self->trial->bytes[ROUTINE_OUTPUT] / size; i++)
        trial_expect_near(self->trial, trial_real(self->got, i, size),
                          trial_real(self->wanted, i, size), tolerance);
    return true;
}

typedef struct {
    const DeviceRoutine *device;
    const Routine *routine;
} Subject;

static bool try_routine(Trial *trial, const void *context)
{
    const Subject *subject = context;
    return subject->routine->ops->trial(subject->routine,
                                        &(RoutineTrial){trial, .device = subject->device});
}

bool device_routine_try(const DeviceRoutine *device, const Routine *routine, Verdict *verdict,
                        Error *error)
{
    Digest fingerprint = device->fingerprint;
    digest_add(&fingerprint, &routine->variant, sizeof routine->variant);
    return trial_run(device->runtime, fingerprint, try_routine, &(Subject){device, routine},
                     verdict, error);
}
