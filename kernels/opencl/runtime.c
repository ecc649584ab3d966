#include "kernels/opencl/runtime.h"

#include "core/machine.h"
#include "core/sizes.h"

#include <stdlib.h>

bool runtime_open(Runtime *runtime, const Device *device, Error *error)
{
    cl_device_id id = device->id;
    cl_int status;
    *runtime = (Runtime){*device, .setup = allocate(sizeof(SetupLog), error)};
    if (!runtime->setup)
        return false;
    setup_log_init(runtime->setup);
    if (!(runtime->programs = program_table_open(error)))
        return false;
    double start = clock_seconds();
    runtime->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    setup_log_add(runtime->setup, start, "start", "device");
    return cl_check(status, "start", error);
}

void runtime_close(Runtime *runtime)
{
    program_table_close(runtime->programs);
    if (runtime->context)
        clReleaseContext(runtime->context);
    if (runtime->setup)
        setup_log_free(runtime->setup);
    free(runtime->setup);
}

cl_command_queue runtime_queue(const Runtime *runtime, Error *error)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(runtime->context, runtime->device.id,
                                                  CL_QUEUE_PROFILING_ENABLE, &status);
    return cl_check(status, "create a queue", error) ? queue : NULL;
}

/* Mesa 22's clFinish waits only if some command has not been flushed yet, hence the marker. */
cl_int queue_finish(cl_command_queue queue)
{
    cl_int marked = clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL);
    cl_int finished = clFinish(queue);
    return marked == CL_SUCCESS ? finished : marked;
}

cl_mem runtime_buffer(const Runtime *runtime, cl_mem_flags flags, int64_t bytes, Error *error)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(runtime->context, CL_MEM_READ_WRITE | flags,
                                   (size_t)max64(bytes, 1), NULL, &status);
    return cl_check(status, "allocate a buffer", error) ? buffer : NULL;
}

bool kernel_fits(const Runtime *runtime, cl_kernel kernel, int64_t items)
{
    size_t most_items = 0;
    cl_ulong local_bytes = 0;
    clGetKernelWorkGroupInfo(kernel, runtime->device.id, CL_KERNEL_WORK_GROUP_SIZE,
                             sizeof most_items, &most_items, NULL);
    clGetKernelWorkGroupInfo(kernel, runtime->device.id, CL_KERNEL_LOCAL_MEM_SIZE,
                             sizeof local_bytes, &local_bytes, NULL);
    return items <= (int64_t)most_items && (int64_t)local_bytes <= runtime->device.local_memory;
}

int64_t kernels_fit_items(const Runtime *runtime, const KernelSlot *slots, int64_t items)
{
    for (; slots->name; slots++)
        while (items > 1 && !kernel_fits(runtime, *slots->kernel, items))
            items /= 2;
    return items;
}

void release_kernel(cl_kernel kernel)
{
    if (kernel)
        clReleaseKernel(kernel);
}

void release_buffer(cl_mem buffer)
{
    if (buffer)
        clReleaseMemObject(buffer);
}

void release_event(cl_event *event)
{
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

/* Makes way for the next command's event, and returns the list of at most one that it waits for. */
static const cl_event *begin_command(Chain *chain)
{
    release_event(&chain->last);
    return chain->after && !chain->first ? &chain->after : NULL;
}

static bool end_command(Chain *chain, cl_int status, const char *action, Error *error)
{
    if (status == CL_SUCCESS && !chain->first) {
        chain->first = chain->last;
        clRetainEvent(chain->first);
    }
    return cl_check(status, action, error);
}

bool chain_launch(Chain *chain, cl_kernel kernel, Grid grid, const Argument *arguments,
                  Error *error)
{
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; arguments[i].size && status == CL_SUCCESS; i++)
        status = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    size_t global[] = {(size_t)(grid.groups[0] * grid.items), (size_t)max64(grid.groups[1], 1)};
    size_t local[] = {(size_t)grid.items, 1};
    cl_event *event = grid.is_followed && chain->first ? NULL : &chain->last;
    const cl_event *after = begin_command(chain);
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(chain->queue, kernel, 2, NULL, global, local, after != NULL,
                                        after, event);
    return end_command(chain, status, "launch a kernel", error);
}

bool chain_clear(Chain *chain, cl_mem buffer, int64_t offset, int64_t bytes, Error *error)
{
    const cl_event *after = begin_command(chain);
    cl_int status =
        clEnqueueFillBuffer(chain->queue, buffer, &(uint32_t){0}, sizeof(uint32_t), (size_t)offset,
                            (size_t)bytes, after != NULL, after, &chain->last);
    return end_command(chain, status, "clear a buffer", error);
}

bool chain_copy(Chain *chain, cl_mem to, int64_t to_offset, cl_mem from, int64_t from_offset,
                int64_t bytes, Error *error)
{
    const cl_event *after = begin_command(chain);
    cl_int status =
        clEnqueueCopyBuffer(chain->queue, from, to, (size_t)from_offset, (size_t)to_offset,
                            (size_t)bytes, after != NULL, after, &chain->last);
    return end_command(chain, status, "copy a buffer", error);
}

bool chain_upload(Chain *chain, cl_mem to, int64_t offset, const void *data, int64_t bytes,
                  Error *error)
{
    const cl_event *after = begin_command(chain);
    cl_int status = clEnqueueWriteBuffer(chain->queue, to, CL_FALSE, (size_t)offset, (size_t)bytes,
                                         data, after != NULL, after, &chain->last);
    return end_command(chain, status, "upload", error);
}

bool chain_download(Chain *chain, void *data, cl_mem from, int64_t offset, int64_t bytes,
                    Error *error)
{
    const cl_event *after = begin_command(chain);
    cl_int status = clEnqueueReadBuffer(chain->queue, from, CL_TRUE, (size_t)offset, (size_t)bytes,
                                        data, after != NULL, after, &chain->last);
    return end_command(chain, status, "download", error);
}

void *chain_map(Chain *chain, cl_mem buffer, int64_t start, int64_t end, bool writes, Error *error)
{
    size_t size = 0;
    cl_int status = clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    const cl_event *after = begin_command(chain);
    void *data = NULL;
    if (status == CL_SUCCESS)
        data = clEnqueueMapBuffer(chain->queue, buffer, CL_TRUE,
                                  CL_MAP_READ | (writes ? CL_MAP_WRITE : 0), (size_t)start,
                                  (size_t)(min64(end, (int64_t)size) - start), after != NULL, after,
                                  &chain->last, &status);
    return end_command(chain, status, "download", error) ? data : NULL;
}

bool chain_unmap(Chain *chain, cl_mem buffer, void *data, Error *error)
{
    const cl_event *after = begin_command(chain);
    cl_int status =
        clEnqueueUnmapMemObject(chain->queue, buffer, data, after != NULL, after, &chain->last);
    return end_command(chain, status, "upload", error);
}

void chain_release(Chain *chain)
{
    release_event(&chain->first);
    release_event(&chain->last);
}
