/* NumPy's basic slicing, and selection by coordinate: their syntax, and the source that is a slice
 * of another. */
#ifndef FORMATS_VIEWS_SLICE_H
#define FORMATS_VIEWS_SLICE_H

#include "core/index_map.h"
#include "formats/metadata/selector.h"
#include "formats/source.h"

typedef enum { SLICE_RANGE, SLICE_INDEX, SLICE_NEW_AXIS, SLICE_ELLIPSIS } SliceItemKind;

typedef struct {
    SliceItemKind kind;
    bool has_start, has_stop;
    int64_t start, stop, step;
} SliceItem;

/* An item that names its dimension. */
typedef struct {
    Selector selector;
    bool has_indices; /* in the place of coordinates */
    SliceItem indices;
} NamedItem;

typedef struct {
    int items; /* 0 if there is no slice. One with only named items has an ellipsis */
    bool has_decimal_point;
    SliceItem item[2 * MAX_RANK + 1];
    int named_items;
    NamedItem named[MAX_RANK];
} Slice;

/* Reads all of a text such as "[100:200, ::2, 5]" or "[time=1991, lat=35..70]". Fails with
 * ERROR_USAGE. */
bool slice_parse(const char *text, Slice *slice, Error *error);

/* The view that a slice takes of an array of shape `whole`, but for its named items. Fails with
 * ERROR_DATA. */
bool slice_resolve(const Slice *slice, const Shape *whole, IndexMap *map, Shape *shape,
                   Error *error);

/* Sets `plain` to the same slice without names, and `wrap` for the axes that have those. Fails with
 * ERROR_DATA. */
bool slice_locate(const Slice *slice, const Source *whole, int64_t memory, Slice *plain,
                  Wrap wrap[MAX_RANK], Error *error);

/* Warns of named indices that look like a range of coordinates, as lat=-50:50 does. slice_locate
 * must have accepted them. */
bool slice_warn_of_indices(const Slice *slice, const Source *whole, int64_t memory,
                           Warnings *warnings, Error *error);

/* Takes `whole` over, also if it fails: with ERROR_DATA, if the slice does not suit its shape.
 * Spools a stream whose length is unknown or that would be read backwards. `memory` is for
 * coordinates. `warnings` may be NULL. */
Source *slice_open(Source *whole, const Slice *slice, int64_t memory, Warnings *warnings,
                   Error *error);

#endif
