#include "kernels/opencl/api.h"

#include "core/sizes.h"

void cl_explain(cl_int status, const char *action, Error *error)
{
    static const struct {
        cl_int status;
        const char *cause;
    } UNAVAILABLE[] = {
        {CL_DEVICE_NOT_FOUND, "it is gone"},
        {CL_DEVICE_NOT_AVAILABLE, "it is in use or switched off"},
        {CL_INVALID_DEVICE, "it is in use or switched off"},
        {CL_COMPILER_NOT_AVAILABLE, "its driver has no compiler"},
        {CL_MEM_OBJECT_ALLOCATION_FAILURE, "its memory is full; lower --device-memory"},
        {CL_INVALID_BUFFER_SIZE,
         "the buffer is too large for it; lower --chunk or --device-memory"},
        {CL_OUT_OF_RESOURCES, "it ran out of resources or was lost; lower --device-memory"},
        {CL_OUT_OF_HOST_MEMORY, "its driver ran out of memory; lower --memory"},
        {CL_MAP_FAILURE, "host memory could not be pinned; lower --memory"},
        {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a command failed, or the device was lost"},
        {CL_INVALID_COMMAND_QUEUE, "a command failed, or the device was lost"},
    };
    for (int i = 0; i < COUNT_OF(UNAVAILABLE); i++) {
        if (UNAVAILABLE[i].status == status) {
            error_set(error, ERROR_UNAVAILABLE, "the OpenCL device could not %s: %s", action,
                      UNAVAILABLE[i].cause);
            return;
        }
    }
    error_set(error, ERROR_INTERNAL,
              "the OpenCL device could not %s: its driver rejected the request (status %d); try "
              "--device host, and please report this",
              action, status);
}
