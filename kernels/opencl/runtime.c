#include "kernels/opencl/runtime.h"

#include "core/sizes.h"
#include "kernels/opencl/cache.h"

#include <stdio.h>

bool runtime_open(Runtime *runtime, const Device *device, Error *error)
{
    cl_device_id id = device->id;
    cl_int status;
    runtime->device = *device;
    runtime->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    return cl_check(status, "start", error);
}

void runtime_close(Runtime *runtime)
{
    if (runtime->context)
        clReleaseContext(runtime->context);
}

cl_command_queue runtime_queue(const Runtime *runtime, Error *error)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(runtime->context, runtime->device.id,
                                                  CL_QUEUE_PROFILING_ENABLE, &status);
    return cl_check(status, "create a queue", error) ? queue : NULL;
}

cl_mem runtime_buffer(const Runtime *runtime, cl_mem_flags flags, int64_t bytes, Error *error)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(runtime->context, CL_MEM_READ_WRITE | flags,
                                   (size_t)max64(bytes, 1), NULL, &status);
    return cl_check(status, "allocate a buffer", error) ? buffer : NULL;
}

static const char *build_options(const Device *device)
{
    /* -w, because some compilers count their warnings on standard error. */
    return device->features.float32_exact_rounding ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                                                   : "-w";
}

static void keep_log(const Runtime *runtime, cl_program program, Error *error)
{
    size_t size = 0;
    Text log = {0};
    clGetProgramBuildInfo(program, runtime->device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *room = text_reserve(&log, size);
    if (room && clGetProgramBuildInfo(program, runtime->device.id, CL_PROGRAM_BUILD_LOG, size, room,
                                      NULL) == CL_SUCCESS)
        snprintf(error->log, sizeof error->log, "%.*s", (int)size, room);
    text_free(&log);
}

/* Builds a program that was just created with `status`. Releases it on failure. */
static cl_program finish_build(const Runtime *runtime, cl_program program, cl_int status,
                               Error *error)
{
    if (!cl_check(status, "load a kernel", error))
        return NULL;
    cl_device_id id = runtime->device.id;
    status = clBuildProgram(program, 1, &id, build_options(&runtime->device), NULL, NULL);
    if (cl_check(status, "build a kernel", error))
        return program;
    if (error->kind == ERROR_INTERNAL)
        error_set(error, ERROR_INTERNAL,
                  "%s could not build a kernel; try --device host, and please report its log:",
                  runtime->device.name);
    keep_log(runtime, program, error);
    clReleaseProgram(program);
    return NULL;
}

static cl_program build_binary(const Runtime *runtime, const Text *binary, Error *error)
{
    cl_device_id id = runtime->device.id;
    const unsigned char *bytes = (const unsigned char *)binary->data;
    cl_int status;
    cl_program program =
        clCreateProgramWithBinary(runtime->context, 1, &id, &binary->length, &bytes, NULL, &status);
    return finish_build(runtime, program, status, error);
}

static bool fetch_binary(cl_program program, Text *binary)
{
    size_t size = 0;
    text_clear(binary);
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *room = size ? text_reserve(binary, size) : NULL;
    if (!room || clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof room, (void *)&room, NULL) !=
                     CL_SUCCESS)
        return false;
    text_advance(binary, size);
    return true;
}

static cl_program build_and_cache(const Runtime *runtime, const Text *whole, BinaryPatch *patch,
                                  Text *binary, Error *error)
{
    const char *source = whole->data;
    cl_int status;
    cl_program program = clCreateProgramWithSource(runtime->context, 1, &source, NULL, &status);
    program = finish_build(runtime, program, status, error);
    bool fetched = program && fetch_binary(program, binary);
    if (program && patch) {
        clReleaseProgram(program);
        program = NULL;
        if (fetched)
            patch(binary);
        if (fetched && !binary->failed)
            program = build_binary(runtime, binary, error);
        else
            error_set(error, ERROR_INTERNAL, "%s gave no binary for a kernel",
                      runtime->device.name);
    }
    if (program && fetched)
        cache_store(CACHE_PROGRAM, whole, binary);
    return program;
}

void runtime_identify(const Runtime *runtime, Text *text)
{
    const Device *device = &runtime->device;
    char identity[1024];
    int length = snprintf(identity, sizeof identity, "%s|%s|%s|%s", device->platform, device->name,
                          device->driver, build_options(device));
    text_add(text, "// ");
    for (int i = 0; i < length; i++)
        text_printf(text, "%02x", (unsigned char)identity[i]);
    text_printf(text, "\n#define HAS_FLOAT64 %d\n#define IS_CPU %d\n", device->features.float64,
                device->is_cpu);
}

void runtime_add_instructions(const Runtime *runtime, Text *source)
{
    Features features = runtime->device.features;
    text_printf(source, "%s%s%s", cl_conversions, cl_arithmetic, cl_folds);
    if (features_lacking(features, ALL_FEATURES))
        text_printf(source, "#define HAS_SUBNORMALS %d\n#define HAS_ROUNDING %d\n%s%s",
                    features.float32_subnormals, features.float32_exact_rounding, cl_soft_float,
                    cl_soft_instructions);
}

/* FNV-1a. */
void fingerprint_add(Fingerprint *fingerprint, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        *fingerprint = (*fingerprint ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
}

Fingerprint fingerprint_of(const Text *source)
{
    Fingerprint fingerprint = UINT64_C(0xcbf29ce484222325);
    fingerprint_add(&fingerprint, source->data, source->length);
    return fingerprint;
}

static cl_program load_program(const Runtime *runtime, const Text *source, bool is_ours,
                               BinaryPatch *patch, Error *error)
{
    /* The text is also the cache's key, so it opens with all else that decides the binary. */
    Text whole = {.failed = source->failed};
    runtime_identify(runtime, &whole);
    text_printf(&whole, "%s%s%s", is_ours ? cl_prelude : "", is_ours ? cl_values : "",
                text_string(source));

    Text binary = {0};
    Error ignored;
    cl_program program = NULL;
    if (whole.failed)
        (void)fail_no_memory(error);
    else if (cache_load(CACHE_PROGRAM, &whole, &binary))
        program = build_binary(runtime, &binary, &ignored);
    if (!program && !whole.failed)
        program = build_and_cache(runtime, &whole, patch, &binary, error);
    text_free(&binary);
    text_free(&whole);
    return program;
}

bool runtime_build(const Runtime *runtime, Text *source, BinaryPatch *patch,
                   const KernelSlot *slots, Error *error)
{
    cl_program program = load_program(runtime, source, true, patch, error);
    text_free(source);
    if (!program)
        return false;
    cl_int status = CL_SUCCESS;
    for (; slots->name && status == CL_SUCCESS; slots++)
        *slots->kernel = clCreateKernel(program, slots->name, &status);
    clReleaseProgram(program);
    return cl_check(status, "load a kernel", error);
}

cl_program runtime_build_foreign(const Runtime *runtime, const Text *source, Error *error)
{
    return load_program(runtime, source, false, NULL, error);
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
