/* Compilers get kernels wrong without a word, so each kernel that is built is first tried on
 * made-up values against the host. A pass is kept in the cache; a failure is found anew by every
 * run. */
#ifndef KERNELS_OPENCL_TRIAL_H
#define KERNELS_OPENCL_TRIAL_H

#include "core/arena.h"
#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"

struct Trial {
    const Runtime *runtime;
    Error *error;
    Arena arena;
    uint64_t random;
    Chain chain;
    char *data[BUFFER_COUNT]; /* the host's side of each buffer */
    int64_t bytes[BUFFER_COUNT];
    cl_mem buffer[BUFFER_COUNT];
    bool is_wrong;
    bool is_idle; /* it found nothing to compare */
};

/* Runs a kernel, and notes in the trial what it finds. False if it could not. */
typedef bool TrialFunction(Trial *trial, const void *subject);

/* Tries the subject, unless one with the same fingerprint has passed on this device and driver. */
bool trial_run(const Runtime *runtime, Digest fingerprint, TrialFunction *function,
               const void *subject, Verdict *verdict, Error *error);

/* The rest is for a TrialFunction. */

/* Zeros, which last as long as the trial. */
void *trial_allocate(Trial *trial, int64_t bytes);

/* Returns the host's side of a new buffer, which has no zeros that a kernel could lean on. */
void *trial_buffer(Trial *trial, BufferId buffer, int64_t bytes);

/* Gives the device the buffers that are new since the last call. */
bool trial_upload(Trial *trial);

/* Waits for the chain, and returns a copy of the device's side of a buffer. */
void *trial_download(Trial *trial, BufferId buffer);

/* Which values to make up. */
typedef enum {
    VALUES_GENTLE, /* small and positive, so that they suit nearly every function */
    VALUES_MODEST, /* of both signs, and with sums that are exact in any order */
    VALUES_ANY,    /* from all over the type's range, with NaN and infinities */
} ValueRange;

uint64_t trial_random(Trial *trial);
void trial_fill(Trial *trial, void *array, int64_t count, DType dtype, ValueRange range);

/* The same for the values of programs. u8 are truth values. */
void trial_fill_kind(Trial *trial, void *array, int64_t count, Kind kind, ValueRange range);

void trial_expect_same(Trial *trial, const void *got, const void *wanted, int64_t bytes);

/* All NaNs count as the same. */
void trial_expect_near(Trial *trial, double got, double wanted, double tolerance);

/* Of an array of float32 or float64, by its elements' size. */
double trial_real(const void *array, int64_t index, int size);

/* How far a float fold's results may differ. They do by the order of its terms. */
typedef struct {
    double values, seconds; /* the sums of the magnitudes of its first values, and its second */
    double precision;       /* relative to those */
} FoldBounds;

/* Compares so many states of a fold that has no counters. */
void trial_expect_states(Trial *trial, const Output *output, const void *got, const void *wanted,
                         int64_t count, FoldBounds bounds);

#endif
