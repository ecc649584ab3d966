/* What a picture's colours or heights stand for. */
#ifndef FORMATS_PICTURE_LEGEND_H
#define FORMATS_PICTURE_LEGEND_H

#include "core/decimal.h"

typedef struct {
    double low, high;
} ValueRange;

typedef struct {
    bool is_drawn;      /* else there is no picture, and the rest means nothing */
    bool has_range;     /* false if none was given and no value is finite */
    bool is_asked;      /* the range was given */
    ValueRange range;   /* finite; its ends may be equal */
    int64_t infinities; /* among the elements */
} Legend;

typedef struct {
    char text[2 * DECIMAL_CAPACITY + 8];
} RangeText;

/* The two ends, in digits that read back exactly, with a separator of a few bytes. */
RangeText range_text(ValueRange range, const char *separator);

/* Where a value other than NaN lies, from 0 to 1. A range with equal ends has them at 0.5. */
double range_fraction(ValueRange range, double value);

#endif
