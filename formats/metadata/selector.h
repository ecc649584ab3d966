/* Finds the elements of a dimension that a selection by coordinate means. */
#ifndef FORMATS_METADATA_SELECTOR_H
#define FORMATS_METADATA_SELECTOR_H

#include "formats/metadata/metadata.h"

enum { SELECTOR_CAPACITY = 128 };

/* NAME=LOW..HIGH or NAME=VALUE, as typed. What the ends mean depends on the coordinates. */
typedef struct {
    char name[SELECTOR_CAPACITY];
    char end[2][SELECTOR_CAPACITY]; /* empty if left out; one value is both */
    bool is_range;
} Selector;

typedef struct {
    Stretch taken;
    bool drops_axis;
    Wrap wrap;
} Located;

/* The dimension must be whole. Fails with ERROR_DATA if that selects nothing, or elements that are
 * not side by side; and as coordinates_scan does. */
bool selector_locate(const Selector *selector, const Dimension *dimension, int64_t memory,
                     Located *located, Error *error);

#endif
