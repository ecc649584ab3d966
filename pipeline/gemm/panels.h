/* The programs that fill a product's panels.
 *
 * The kernels are real, so a complex product is done as a larger real one. An element of A becomes
 * [re im] along the depth, and one of B becomes [re im; -im re] over the depth and the columns. The
 * sums then hold the real and imaginary parts side by side. A real A needs only B's first row. */
#ifndef PIPELINE_GEMM_PANELS_H
#define PIPELINE_GEMM_PANELS_H

#include "pipeline/gemm/layout.h"

/* How many reals an element becomes along each of the last two axes of its panel: 1 or 2. */
typedef struct {
    int slow, fast;
} Spread;

Spread gemm_spread(const GemmSide *side);

/* The program stores the `fast` reals of an element as one value. If `slow` is 2, its input
 * TAG_POSITION chooses between the element's two rows. `wanted` is --dtype, or DTYPE_NONE. */
bool gemm_build_load(Program *program, const GemmSide *side, Kind panel, bool is_signed,
                     DType wanted, uint32_t overflow, Error *error);

/* A program that copies one real of a panel. */
void gemm_build_fill(Program *program, Kind panel);

#endif
