/* Sources that compute their elements. Each element depends only on the seed and its index. */
#ifndef FORMATS_GENERATED_H
#define FORMATS_GENERATED_H

#include "formats/source.h"

/* `kind` (borrowed) is zeros, ones, ramp, uniform or normal. The source has whichever type makes
 * the right values once it is cast to `wanted`. */
Source *generated_open(const char *kind, const Shape *shape, DType wanted, uint64_t seed,
                       Error *error);

#endif
