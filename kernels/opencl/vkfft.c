#include "kernels/opencl/vkfft.h"

#include <stdio.h>
#include <stdlib.h>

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
    cl_program program = runtime_build_foreign(opening.runtime, "VkFFT", &text, opening.error);
    text_free(&text);
    *status = program ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
    return program;
}

#define clCreateProgramWithSource(context, count, sources, lengths, status) \
    build_program((sources)[0], (lengths)[0], status)
#define clBuildProgram(...) CL_SUCCESS
#define VKFFT_BACKEND 3
#include <vkFFT.h>

struct Vkfft {
    VkFFTApplication application;
    bool inverse;
    /* The application keeps pointers to these. */
    cl_device_id device;
    cl_context context;
    cl_mem lines;
    uint64_t bytes;
};

int vkfft_version(void)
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

Vkfft *vkfft_open(const Runtime *runtime, const Transform *transform, cl_mem lines, Error *error)
{
    Vkfft *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->inverse = transform->inverse;
    self->device = runtime->device.id;
    self->context = runtime->context;
    self->lines = lines;
    self->bytes = (uint64_t)transform_complex_bytes(transform, transform->at_once *
                                                                   transform_points(transform));
    VkFFTConfiguration configuration = {
        .size = {1, 1, 1},
        .numberBatches = (uint64_t)transform->at_once,
        .device = &self->device,
        .context = &self->context,
        .buffer = &self->lines,
        .bufferSize = &self->bytes,
        .doublePrecision = transform->precision == DTYPE_FLOAT64,
        .makeForwardPlanOnly = !transform->inverse,
        .makeInversePlanOnly = transform->inverse,
        /* A device's own fast sines and cosines are too rough. */
        .useLUT = 1,
    };
    /* It lists the fastest axis first, and takes no length of 1. */
    for (int axis = transform->rank - 1; axis >= 0; axis--)
        if (transform->length[axis] > 1)
            configuration.size[configuration.FFTdim++] = (uint64_t)transform->length[axis];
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

bool vkfft_launch(Vkfft *vkfft, cl_command_queue queue, Error *error)
{
    VkFFTLaunchParams parameters = {.commandQueue = &queue};
    return explain(VkFFTAppend(&vkfft->application, vkfft->inverse ? 1 : -1, &parameters), "start",
                   error);
}

void vkfft_close(Vkfft *vkfft)
{
    if (vkfft)
        deleteVkFFT(&vkfft->application);
    free(vkfft);
}

#else

int vkfft_version(void)
{
    return 0;
}

Vkfft *vkfft_open(const Runtime *runtime, const Transform *transform, cl_mem lines, Error *error)
{
    (void)runtime, (void)transform, (void)lines;
    error_set(error, ERROR_INTERNAL, "this build has no VkFFT");
    return NULL;
}

bool vkfft_launch(Vkfft *vkfft, cl_command_queue queue, Error *error)
{
    (void)vkfft, (void)queue, (void)error;
    return false;
}

void vkfft_close(Vkfft *vkfft)
{
    (void)vkfft;
}

#endif
