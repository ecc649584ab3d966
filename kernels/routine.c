#include "kernels/routine.h"

void routine_run(const Routine *routine, const RoutineLaunch *launch,
                 char *const buffer[BUFFER_COUNT])
{
    void *data[MAX_ROUTINE_ARRAYS] = {0};
    for (int i = 0; i < launch->arrays; i++)
        data[i] = buffer[launch->array[i].place.buffer] + launch->array[i].place.offset;
    routine->ops->run(routine, launch, data);
}

int64_t routine_workspace(const Routine *routine, const RoutineLaunch *launch, bool on_device)
{
    return routine->ops->workspace(routine, &launch->array[ROUTINE_OUTPUT].box.size,
                                   &launch->array[ROUTINE_INPUT].box.size, on_device);
}
