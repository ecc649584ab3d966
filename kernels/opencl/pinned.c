#include "kernels/opencl/pinned.h"

bool pinned_reserve(Pinned *pinned, const Runtime *runtime, cl_command_queue queue, int64_t bytes,
                    Error *error)
{
    if (pinned->memory && bytes <= pinned->bytes && bytes > pinned->bytes / 4 * 3)
        return true;
    pinned_release(pinned, queue);
    pinned->bytes = bytes;
    pinned->buffer = runtime_buffer(runtime, CL_MEM_ALLOC_HOST_PTR, bytes, error);
    if (!pinned->buffer)
        return false;
    cl_int status;
    pinned->memory =
        clEnqueueMapBuffer(queue, pinned->buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                           (size_t)bytes, 0, NULL, NULL, &status);
    return cl_check(status, "pin host memory", error);
}

void pinned_release(Pinned *pinned, cl_command_queue queue)
{
    if (pinned->memory) {
        clEnqueueUnmapMemObject(queue, pinned->buffer, pinned->memory, 0, NULL, NULL);
        clFinish(queue);
    }
    release_buffer(pinned->buffer);
    *pinned = (Pinned){0};
}
