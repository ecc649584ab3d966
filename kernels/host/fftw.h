/* FFTW's interface. The library is under the GPL, so it is loaded only if present, and when needed.
 */
#ifndef KERNELS_HOST_FFTW_H
#define KERNELS_HOST_FFTW_H

#include "core/error.h"
#include "kernels/host/real_rows.h"

#define FFTW_PACKAGES "libfftw3-single3 and libfftw3-double3"

typedef struct LibraryPlan LibraryPlan;

/* All zeros is empty. */
typedef struct {
    LibraryPlan *pairs; /* of one row, if it goes as in real_rows.h */
    RealRows rows;
    LibraryPlan *axes; /* of all that those leave; or NULL */
} FftwPlan;

/* Whether both precisions are installed. The functions after the next need that. */
bool fftw_load(void);

/* Perhaps in `text`. NULL if it is missing. */
const char *fftw_describe(char *text, size_t capacity);

/* Plans one line by estimate alone, so that every run takes the same plan and gives the same bits.
 * The two arrays are distinct, have TRANSFORM_ALIGNMENT, and are not touched. FFTW's real
 * transforms ignore `inverse`: they go forward to a half spectrum, and back from one. FFTW aborts
 * if memory runs out. Release the plan even after a failure. */
bool fftw_plan_line(const Transform *transform, FftwPlan *plan, void *input, void *output,
                    Error *error);

/* On any two such arrays, and on many threads at once. Overwrites an input that is half a spectrum.
 */
void fftw_run_line(const Transform *transform, const FftwPlan *plan, void *input, void *output);

/* Accepts an empty plan. */
void fftw_release(const Transform *transform, FftwPlan *plan);

#endif
