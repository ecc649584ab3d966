/* Floats that have no DType, read as the float32 that holds each of them exactly. */
#ifndef FORMATS_SAFETENSORS_SHORT_FLOATS_H
#define FORMATS_SAFETENSORS_SHORT_FLOATS_H

#include "formats/files/input.h"

typedef enum { SHORT_FLOAT_NONE, BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2 } ShortFloat;

/* As ml_dtypes and PyTorch call it. */
const char *short_float_name(ShortFloat type);

/* The `count` values at `offset` in `file`, which it shares. Reads must be of whole values. */
Input *short_floats_open(Input *file, int64_t offset, int64_t count, ShortFloat type,
                         const char *label, Error *error);

#endif
