#include "kernels/opencl/transform.h"

#include <stdio.h>
#include <stdlib.h>

bool transform_clear_lines(const TransformWork *work, cl_mem lines, cl_command_queue queue,
                           Error *error)
{
    size_t bytes = (size_t)(work->lines * work->length * dtype_size(work->dtype));
    return cl_check(clEnqueueFillBuffer(queue, lines, &(uint64_t){0}, sizeof(uint64_t), 0, bytes, 0,
                                        NULL, NULL),
                    "clear a buffer", error);
}

#if __has_include(<vkFFT.h>) && !defined(WITHOUT_VKFFT)

/* VkFFT's programs go through our cache and our messages; its own way to save them cuts a binary
 * off at the first zero byte. Its calls pass no context, hence this. */
static _Thread_local struct {
    const Runtime *runtime;
    Error *error;
} opening;

static cl_program build_program(const char *source, size_t length, cl_int *status)
{
    Text text = {0};
    text_add_bytes(&text, source, length);
    cl_program program = runtime_build_foreign(opening.runtime, &text, opening.error);
    text_free(&text);
    *status = program ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
    return program;
}

#define clCreateProgramWithSource(context, count, sources, lengths, status) \
    build_program((sources)[0], (lengths)[0], status)
#define clBuildProgram(...) CL_SUCCESS
#define VKFFT_BACKEND 3
#include <vkFFT.h>

struct Transformer {
    VkFFTApplication application;
    bool inverse;
    /* The application keeps pointers to these. */
    cl_device_id device;
    cl_context context;
    cl_mem lines;
    uint64_t bytes;
};

int transforms_version(void)
{
    return VkFFTGetVersion();
}

static bool explain(VkFFTResult result, const char *action, Error *error)
{
    if (result == VKFFT_ERROR_MALLOC_FAILED)
        return fail_no_memory(error);
    return result == VKFFT_SUCCESS ||
           fail(error, ERROR_UNAVAILABLE,
                "the OpenCL device could not %s the Fourier transform (VkFFT's error %d); lower "
                "--device-memory, or try another --device",
                action, result);
}

Transformer *transformer_open(const Runtime *runtime, const TransformWork *work, cl_mem lines,
                              Error *error)
{
    Transformer *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->inverse = work->inverse;
    self->device = runtime->device.id;
    self->context = runtime->context;
    self->lines = lines;
    self->bytes = (uint64_t)(work->lines * work->length * dtype_size(work->dtype));
    VkFFTConfiguration configuration = {
        .FFTdim = 1,
        .size = {(uint64_t)work->length, 1, 1},
        .numberBatches = (uint64_t)work->lines,
        .device = &self->device,
        .context = &self->context,
        .buffer = &self->lines,
        .bufferSize = &self->bytes,
        .doublePrecision = work->dtype == DTYPE_COMPLEX128,
        .makeForwardPlanOnly = !work->inverse,
        .makeInversePlanOnly = work->inverse,
        /* A device's own fast sines and cosines are too rough. */
        .useLUT = 1,
    };
    opening.runtime = runtime;
    opening.error = error;
    error->kind = ERROR_NONE;
    VkFFTResult result = initializeVkFFT(&self->application, configuration);
    if (result == VKFFT_SUCCESS)
        return self;
    if (error->kind == ERROR_NONE)
        explain(result, "prepare", error);
    free(self);
    return NULL;
}

bool transformer_launch(Transformer *transformer, cl_command_queue queue, Error *error)
{
    VkFFTLaunchParams parameters = {.commandQueue = &queue};
    return explain(
        VkFFTAppend(&transformer->application, transformer->inverse ? 1 : -1, &parameters), "start",
        error);
}

void transformer_close(Transformer *transformer)
{
    if (transformer)
        deleteVkFFT(&transformer->application);
    free(transformer);
}

#else

int transforms_version(void)
{
    return 0;
}

Transformer *transformer_open(const Runtime *runtime, const TransformWork *work, cl_mem lines,
                              Error *error)
{
    (void)runtime, (void)work, (void)lines;
    error_set(error, ERROR_INTERNAL, "this build has no Fourier transforms");
    return NULL;
}

bool transformer_launch(Transformer *transformer, cl_command_queue queue, Error *error)
{
    (void)transformer, (void)queue, (void)error;
    return false;
}

void transformer_close(Transformer *transformer)
{
    (void)transformer;
}

#endif
