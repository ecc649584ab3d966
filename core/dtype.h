/* Element types and NumPy 2's rules for combining them. */
#ifndef CORE_DTYPE_H
#define CORE_DTYPE_H

#include "core/error.h"

#include <stdint.h>

typedef enum {
    DTYPE_NONE,
    DTYPE_BOOL,
    DTYPE_INT8,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_UINT8,
    DTYPE_UINT16,
    DTYPE_UINT32,
    DTYPE_UINT64,
    DTYPE_FLOAT16,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_COMPLEX64,
    DTYPE_COMPLEX128,
    DTYPE_COUNT,
} DType;

const char *dtype_name(DType dtype);

/* Bytes per element. */
int dtype_size(DType dtype);

/* NumPy's kind letter: 'b', 'i', 'u', 'f' or 'c'. */
char dtype_kind(DType dtype);

/* A complex type is not a float. */
bool dtype_is_float(DType dtype);
bool dtype_is_complex(DType dtype);

/* The type of a complex type's real and imaginary parts. Any other type is returned as it is. */
DType dtype_part(DType dtype);

/* The complex type with parts of float32 or float64. */
DType dtype_with_parts(DType part);

/* The range of an integer or bool type. */
int64_t dtype_min(DType dtype);
uint64_t dtype_max(DType dtype);

/* The nearest value of a float type, with ties to even. It is infinite past the type's range. */
double dtype_round(DType dtype, double value);

/* Whether a finite value is past a float type's range. */
bool dtype_overflows(DType dtype, double value);

/* The type of that kind letter and size in bytes, or DTYPE_NONE. */
DType dtype_from_kind(char kind, int size);

/* Reads a name or short form in any letter case. Fails with ERROR_USAGE. */
bool dtype_parse(const char *text, DType *dtype, Error *error);

/* numpy.promote_types. */
DType dtype_promote(DType a, DType b);

#endif
