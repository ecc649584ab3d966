#include "kernels/opencl/routine.h"

#include "core/sizes.h"
#include "kernels/opencl/launch.h"

bool device_routine_load_table(DeviceRoutine *device, const Routine *routine,
                               cl_command_queue queue, Error *error)
{
    return routine->table_bytes == 0 ||
           ((device->table = runtime_buffer(device->runtime, 0, routine->table_bytes, error)) &&
            cl_check(clEnqueueWriteBuffer(queue, device->table, CL_TRUE, 0,
                                          (size_t)routine->table_bytes, routine->table, 0, NULL,
                                          NULL),
                     "upload", error));
}

bool device_routine_open(DeviceRoutine *device, const Routine *routine, const Runtime *runtime,
                         cl_command_queue queue, Error *error)
{
    device->runtime = runtime;
    return device_routine_load_table(device, routine, queue, error) &&
           routine->ops->build(routine, device, error);
}

bool device_routine_build(DeviceRoutine *device, Text *source, const char *const *names,
                          int64_t items, Error *error)
{
    KernelSlot slots[MAX_ROUTINE_KERNELS + 1] = {0};
    for (int i = 0; names[i]; i++)
        slots[i] = (KernelSlot){names[i], &device->kernel[i]};
    device->fingerprint = fingerprint_of(source);
    if (!runtime_build(device->runtime, source, NULL, slots, error))
        return false;
    device->group_items = kernels_fit_items(device->runtime, slots, items);
    return true;
}

bool device_call_queue(const DeviceCall *call, int kernel, int64_t items, bool is_followed,
                       const Argument *arguments, Error *error)
{
    const DeviceRoutine *device = call->device;
    Grid grid = {{divide_up(items, device->group_items)}, device->group_items, is_followed};
    return chain_launch(call->chain, device->kernel[kernel], grid, arguments, error);
}

bool device_routine_launch(const DeviceRoutine *device, const Routine *routine,
                           const RoutineLaunch *launch, const cl_mem buffer[BUFFER_COUNT],
                           Chain *chain, Error *error)
{
    DeviceCall call = {device, launch, .chain = chain};
    for (int i = 0; i < launch->arrays; i++) {
        BufferPlace place = launch->array[i].place;
        call.buffer[i] = buffer[place.buffer];
        call.offset[i] = device_offset(place.buffer, place.offset);
    }
    return routine->ops->queue(routine, &call, error);
}

void device_routine_close(DeviceRoutine *device)
{
    for (int i = 0; i < MAX_ROUTINE_KERNELS; i++)
        release_kernel(device->kernel[i]);
    release_buffer(device->table);
    *device = (DeviceRoutine){0};
}
