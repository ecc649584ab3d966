/* NumPy's basic slicing: its syntax, and the source that is a slice of another. */
#ifndef FORMATS_VIEWS_SLICE_H
#define FORMATS_VIEWS_SLICE_H

#include "core/index_map.h"
#include "formats/source.h"

typedef enum { SLICE_RANGE, SLICE_INDEX, SLICE_NEW_AXIS, SLICE_ELLIPSIS } SliceItemKind;

typedef struct {
    SliceItemKind kind;
    bool has_start, has_stop;
    int64_t start, stop, step;
} SliceItem;

typedef struct {
    int items; /* 0 if there is no slice */
    bool has_decimal_point;
    SliceItem item[2 * MAX_RANK + 1];
} Slice;

/* Reads all of a text such as "[100:200, ::2, 5]". Fails with ERROR_USAGE. */
bool slice_parse(const char *text, Slice *slice, Error *error);

/* The view that a slice takes of an array of shape `whole`. Fails with ERROR_DATA. */
bool slice_resolve(const Slice *slice, const Shape *whole, IndexMap *map, Shape *shape,
                   Error *error);

/* Takes `whole` over, also if it fails: with ERROR_DATA, if the slice does not suit its shape.
 * Spools a stream whose length is unknown or that would be read backwards. */
Source *slice_open(Source *whole, const Slice *slice, Error *error);

#endif
