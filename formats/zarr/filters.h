/* The codecs that only Zarr has. They are never written. */
#ifndef FORMATS_ZARR_FILTERS_H
#define FORMATS_ZARR_FILTERS_H

#include "formats/codecs/codec.h"

/* Its context is a Transposition. */
extern const Codec TRANSPOSE_CODEC;

/* Each element is stored less the one before it. Its parameter is their DType: an integer, float32
 * or float64. */
extern const Codec DELTA_CODEC;

#endif
