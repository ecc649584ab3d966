/* Fourier transforms as engines know them. They follow numpy.fft's fftn, rfftn and irfftn, but
 * nothing is scaled: programs do that. */
#ifndef KERNELS_TRANSFORM_H
#define KERNELS_TRANSFORM_H

#include "core/dtype.h"

enum { MAX_TRANSFORMS = 16, MAX_TRANSFORM_RANK = 3, TRANSFORM_ALIGNMENT = 16 };

/* Half a spectrum has length / 2 + 1 values along the last axis. */
typedef enum { TRANSFORM_COMPLEX, TRANSFORM_REAL_TO_HALF, TRANSFORM_HALF_TO_REAL } TransformKind;

/* A "line" is the dense array that one transform covers: with two lengths, a frame. No line affects
 * another. */
typedef struct {
    DType precision; /* DTYPE_FLOAT32 or DTYPE_FLOAT64 */
    bool inverse;    /* the exponent is positive */
    TransformKind kind;
    int rank;
    int64_t length[MAX_TRANSFORM_RANK]; /* at least 1; the last varies fastest */
    int64_t most_lines;                 /* in one launch */
    int64_t at_once; /* lines that the engine has working memory for; see TransformCost */
} Transform;

/* One line of a transform's input or output. */
typedef struct {
    DType dtype;
    int64_t extent; /* along the last axis */
    int64_t bytes;
} LineLayout;

LineLayout transform_input(const Transform *transform);
LineLayout transform_output(const Transform *transform);

/* The product of the lengths. */
int64_t transform_points(const Transform *transform);

/* The bytes of so many complex numbers. */
int64_t transform_complex_bytes(const Transform *transform, int64_t count);

/* What is left of a length without its small prime factors, up to `largest`. */
int64_t without_factors_up_to(int64_t length, int64_t largest);

/* The memory that an engine takes for a transform, beside its input and output. */
typedef struct {
    int64_t tables;
    int64_t line;           /* for each of Transform.at_once */
    int64_t piece;          /* of that, the most in one buffer */
    int64_t host_tables;    /* what a device also takes on the host */
    int64_t useful_at_once; /* more would be no faster */
} TransformCost;

/* Does not read `at_once`. `threads` are the job's. */
typedef TransformCost TransformCosting(const Transform *transform, int threads);

/* Such as 10226 for 1.2.26; 0 in a build without VkFFT. */
int vkfft_version(void);

#endif
