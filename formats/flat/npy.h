/* NumPy's .npy format: a short text header, then the elements. */
#ifndef FORMATS_FLAT_NPY_H
#define FORMATS_FLAT_NPY_H

#include "core/text.h"
#include "formats/files/input.h"
#include "formats/names/array_name.h"
#include "formats/source.h"

bool npy_recognise(const Input *input, const char *head, bool *found, Error *error);

/* On success the source owns `input`. */
Source *npy_open(const ArrayName *name, Input *input, Error *error);

enum { NPY_TYPE_CAPACITY = 32 };

typedef struct {
    int64_t bytes;
    char type[NPY_TYPE_CAPACITY]; /* NumPy's code, such as "<U4"; or "record" */
} NpyHeader;

/* Reads a header into the type, shape and orders of `layout`. The type is DTYPE_NONE unless it is
 * one of numbers. */
bool npy_read_header(Input *input, Source *layout, NpyHeader *about, Error *error);

/* Reads a header's dictionary into the type, shape and orders of `layout`. */
bool npy_parse_header(const char *header, Source *layout, Error *error);

/* Adds a version 1 header for little-endian elements in C order. Its length does not depend on
 * the first extent, so it can be rewritten in place once that is known. */
void npy_add_header(Text *out, DType dtype, const Shape *shape);

#endif
