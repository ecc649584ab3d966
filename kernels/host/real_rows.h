/* A real row's transform is that of its pairs, taken as complex numbers, and one step more between
 * that and half a spectrum. This is much faster than the real plans that FFTW makes by estimate. */
#ifndef KERNELS_HOST_REAL_ROWS_H
#define KERNELS_HOST_REAL_ROWS_H

#include "kernels/host/loops.h"
#include "kernels/transform.h"

/* In complex numbers; the step needs room for one more than the pairs of a row. */
enum { MOST_ROW_PAIRS = 2048 };

typedef struct {
    const Loops *loops;
    void *twiddles;
} RealRows;

/* Whether the transform is real, and its last length suits the step. */
bool real_rows_suit(const Transform *transform);

/* Free its `twiddles`, which are NULL if memory ran out. */
RealRows real_rows_prepare(const Transform *transform);

/* From the pairs' spectrum to half the row's, or for TRANSFORM_HALF_TO_REAL back. May change
 * `from`.
 */
void real_rows_step(const Transform *transform, const RealRows *rows, void *from, void *to);

#endif
