/* Round numbers to mark an axis with. */
#ifndef FORMATS_PICTURE_TICKS_H
#define FORMATS_PICTURE_TICKS_H

#include "formats/picture/legend.h"

enum { MOST_TICKS = 8, LONGEST_LABEL = 24 };

typedef struct {
    int count;
    double value[MOST_TICKS];
    char label[MOST_TICKS][DECIMAL_CAPACITY];
} Ticks;

/* At least one, in rising order and within the range. With `whole`, only integers. */
Ticks ticks_within(ValueRange range, bool whole);

#endif
