/* The ticks of a figure's axes: round numbers, degrees, dates or names. */
#ifndef FORMATS_PICTURE_GRADUATION_H
#define FORMATS_PICTURE_GRADUATION_H

#include "formats/picture/ruler.h"

typedef struct {
    int count;
    double place[MOST_NAMED];
    char label[MOST_NAMED][96];
} Graduation;

/* Both give ticks within the range, in the order of their places or elements. */
void graduate_values(Graduation *ticks, ValueRange range);
void graduate_ruler(Graduation *ticks, const Ruler *ruler, ValueRange range);

#endif
