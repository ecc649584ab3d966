#include "kernels/opencl/transform_trial.h"

#include "core/sizes.h"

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

static bool is_right(const TransformWork *work, int64_t frequency, const double got[2])
{
    double sum[2] = {0};
    for (int64_t at = 0; at < min64(work->length, MOST_VALUES); at++) {
        double turns = (double)(at * frequency % work->length) / (double)work->length;
        double cosine = cos(2 * M_PI * turns);
        double sine = sin(2 * M_PI * (work->inverse ? turns : -turns));
        sum[0] += part_at(2 * at) * cosine - part_at(2 * at + 1) * sine;
        sum[1] += part_at(2 * at) * sine + part_at(2 * at + 1) * cosine;
    }
    return hypot(got[0] - sum[0], got[1] - sum[1]) < TOLERANCE;
}

static bool load_line(const TransformWork *work, cl_mem lines, cl_command_queue queue, Error *error)
{
    size_t size = (size_t)dtype_size(work->dtype);
    size_t count = (size_t)min64(work->length, MOST_VALUES);
    void *values = allocate(count * size, error);
    for (int64_t i = 0; values && i < 2 * (int64_t)count; i++) {
        if (work->dtype == DTYPE_COMPLEX64)
            ((float *)values)[i] = (float)part_at(i);
        else
            ((double *)values)[i] = part_at(i);
    }
    bool loaded = values && transform_clear_lines(work, lines, queue, error) &&
                  cl_check(clEnqueueWriteBuffer(queue, lines, CL_TRUE, 0, count * size, values, 0,
                                                NULL, NULL),
                           "upload", error);
    free(values);
    return loaded;
}

bool transformer_try(Transformer *transformer, const TransformWork *work, cl_mem lines,
                     cl_command_queue queue, const char *device, Error *error)
{
    if (!load_line(work, lines, queue, error) || !transformer_launch(transformer, queue, error))
        return false;
    size_t size = (size_t)dtype_size(work->dtype);
    for (int64_t sample = 1; sample <= SAMPLES; sample++) {
        int64_t frequency = (work->length * sample / SAMPLES + sample * sample) % work->length;
        double got[2];
        float narrow[2];
        bool is_narrow = size == sizeof narrow;
        if (!cl_check(clEnqueueReadBuffer(queue, lines, CL_TRUE, (size_t)frequency * size, size,
                                          is_narrow ? (void *)narrow : got, 0, NULL, NULL),
                      "download", error))
            return false;
        for (int part = 0; is_narrow && part < 2; part++)
            got[part] = (double)narrow[part];
        if (!is_right(work, frequency, got))
            return fail(error, ERROR_UNAVAILABLE,
                        "%s builds a Fourier transform that gives wrong answers; use another "
                        "--device, or another version of its driver",
                        device);
    }
    return true;
}
