#include "kernels/opencl/pinned.h"

#include "core/sizes.h"

#include <stdlib.h>

struct PinnedBuffer {
    cl_mem handle;
    char *memory;
    int64_t bytes, taken;
    PinnedBuffer *next;
};

void pinned_begin(Pinned *pinned, cl_command_queue queue, int64_t bytes)
{
    PinnedBuffer *only = pinned->buffers;
    if (only && only->memory && !only->next && bytes <= only->bytes && bytes > only->bytes / 4 * 3)
        only->taken = 0;
    else
        pinned_release(pinned, queue);
    pinned->unclaimed = bytes;
}

static bool add_buffer(Pinned *pinned, const Runtime *runtime, cl_command_queue queue,
                       int64_t bytes, Error *error)
{
    PinnedBuffer *buffer = allocate(sizeof *buffer, error);
    if (!buffer)
        return false;
    *buffer = (PinnedBuffer){runtime_buffer(runtime, CL_MEM_ALLOC_HOST_PTR, bytes, error),
                             .bytes = bytes, .next = pinned->buffers};
    pinned->buffers = buffer;
    if (!buffer->handle)
        return false;
    cl_int status;
    buffer->memory =
        clEnqueueMapBuffer(queue, buffer->handle, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                           (size_t)bytes, 0, NULL, NULL, &status);
    return cl_check(status, "pin host memory", error);
}

char *pinned_take(Pinned *pinned, const Runtime *runtime, cl_command_queue queue, int64_t bytes,
                  Error *error)
{
    /* Where one buffer cannot hold all that is left, any larger one might end in unused room. */
    int64_t size = pinned->unclaimed <= runtime->device.largest_buffer ? pinned->unclaimed : bytes;
    bool fits = pinned->buffers && pinned->buffers->taken + bytes <= pinned->buffers->bytes;
    if (!fits && !add_buffer(pinned, runtime, queue, max64(size, bytes), error))
        return NULL;
    PinnedBuffer *buffer = pinned->buffers;
    buffer->taken += bytes;
    pinned->unclaimed -= bytes;
    return buffer->memory + buffer->taken - bytes;
}

void pinned_release(Pinned *pinned, cl_command_queue queue)
{
    while (pinned->buffers) {
        PinnedBuffer *buffer = pinned->buffers;
        pinned->buffers = buffer->next;
        if (buffer->memory) {
            clEnqueueUnmapMemObject(queue, buffer->handle, buffer->memory, 0, NULL, NULL);
            queue_finish(queue);
        }
        release_buffer(buffer->handle);
        free(buffer);
    }
}
