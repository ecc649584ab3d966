#include "kernels/opencl/transform_trial.h"

#include "core/sizes.h"
#include "kernels/opencl/trial.h"

#include <stdlib.h>

/* The line has so many values, and then zeros. So many of its frequencies are checked. */
enum { MOST_VALUES = 2048, SAMPLES = 12 };
/* Far above rounding errors, for values under 1. */
#define TOLERANCE 1e-2

/* Real and imaginary parts alternate. */
static double part_at(int64_t position)
{
    return (double)(position * position % 97) / 64 - 0.75;
}

/* The phase of a frequency at a position, both numbered through the whole line. */
static double turns_at(const Transform *transform, int64_t position, int64_t frequency)
{
    double turns = 0;
    for (int axis = transform->rank - 1; axis >= 0; axis--) {
        int64_t length = transform->length[axis];
        turns += (double)(position % length * (frequency % length) % length) / (double)length;
        position /= length;
        frequency /= length;
    }
    return turns;
}

static bool is_right(const Transform *transform, int64_t frequency, const double got[2])
{
    double sum[2] = {0};
    for (int64_t at = 0; at < min64(transform_points(transform), MOST_VALUES); at++) {
        double turns = turns_at(transform, at, frequency);
        double cosine = cos(2 * M_PI * turns);
        double sine = sin(2 * M_PI * (transform->inverse ? turns : -turns));
        sum[0] += part_at(2 * at) * cosine - part_at(2 * at + 1) * sine;
        sum[1] += part_at(2 * at) * sine + part_at(2 * at + 1) * cosine;
    }
    return hypot(got[0] - sum[0], got[1] - sum[1]) < TOLERANCE;
}

static bool load_line(const Transform *transform, cl_mem lines, cl_command_queue queue,
                      Error *error)
{
    size_t size = (size_t)transform_complex_bytes(transform, 1);
    size_t count = (size_t)min64(transform_points(transform), MOST_VALUES);
    void *values = allocate(count * size, error);
    for (int64_t i = 0; values && i < 2 * (int64_t)count; i++) {
        if (transform->precision == DTYPE_FLOAT32)
            ((float *)values)[i] = (float)part_at(i);
        else
            ((double *)values)[i] = part_at(i);
    }
    Chain chain = {.queue = queue};
    int64_t bytes = transform->at_once * transform_points(transform) * (int64_t)size;
    bool loaded = values && chain_clear(&chain, lines, 0, bytes, error) &&
                  cl_check(clEnqueueWriteBuffer(queue, lines, CL_TRUE, 0, count * size, values, 0,
                                                NULL, NULL),
                           "upload", error);
    chain_release(&chain);
    free(values);
    return loaded;
}

typedef struct {
    Vkfft *vkfft;
    const Transform *transform;
    cl_mem lines;
} Subject;

static bool try_transform(Trial *trial, const void *context)
{
    const Subject *subject = context;
    const Transform *transform = subject->transform;
    cl_mem lines = subject->lines;
    cl_command_queue queue = trial->chain.queue;
    Error *error = trial->error;
    if (!load_line(transform, lines, queue, error) || !vkfft_launch(subject->vkfft, queue, error))
        return false;
    size_t size = (size_t)transform_complex_bytes(transform, 1);
    for (int64_t sample = 1; sample <= SAMPLES; sample++) {
        int64_t points = transform_points(transform);
        int64_t frequency = (points * sample / SAMPLES + sample * sample) % points;
        double got[2];
        float narrow[2];
        bool is_narrow = size == sizeof narrow;
        if (!cl_check(clEnqueueReadBuffer(queue, lines, CL_TRUE, (size_t)frequency * size, size,
                                          is_narrow ? (void *)narrow : got, 0, NULL, NULL),
                      "download", error))
            return false;
        for (int part = 0; is_narrow && part < 2; part++)
            got[part] = (double)narrow[part];
        trial->is_wrong |= !is_right(transform, frequency, got);
    }
    return true;
}

bool vkfft_try(Vkfft *vkfft, const Runtime *runtime, const Transform *transform, cl_mem lines,
               Verdict *verdict, Error *error)
{
    /* All that VkFFT writes its kernels from. */
    const int64_t given[] = {vkfft_version(), transform->precision, transform->inverse,
                             transform->at_once, transform->rank};
    Digest fingerprint = {0};
    digest_add(&fingerprint, given, sizeof given);
    digest_add(&fingerprint, transform->length, (size_t)transform->rank * sizeof(int64_t));
    return trial_run(runtime, fingerprint, try_transform, &(Subject){vkfft, transform, lines},
                     verdict, error);
}
