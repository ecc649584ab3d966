/* FFTW's interface. The library is under the GPL, so it is loaded only if present, and when needed.
 */
#ifndef KERNELS_HOST_FFTW_H
#define KERNELS_HOST_FFTW_H

#include "kernels/transform.h"

#define FFTW_PACKAGES "libfftw3-single3 and libfftw3-double3"

typedef struct FftwPlan FftwPlan;

/* Whether both precisions are installed. The functions after the next need that. */
bool fftw_load(void);

/* Perhaps in `text`. NULL if it is missing. */
const char *fftw_describe(char *text, size_t capacity);

/* Plans one line by estimate alone, so that every run takes the same plan and gives the same bits.
 * The two arrays are distinct, have TRANSFORM_ALIGNMENT, and are not touched. FFTW's real
 * transforms ignore `inverse`: they go forward to a half spectrum, and back from one. NULL if it
 * has no plan; it aborts if memory runs out. */
FftwPlan *fftw_plan_line(const Transform *transform, void *input, void *output);

/* On any two such arrays, and on many threads at once. Overwrites an input that is half a spectrum.
 */
void fftw_run_line(const Transform *transform, FftwPlan *plan, void *input, void *output);

/* Accepts a NULL plan. */
void fftw_release(const Transform *transform, FftwPlan *plan);

#endif
