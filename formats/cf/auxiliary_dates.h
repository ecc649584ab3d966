/* Dates that lie along a dimension without being its coordinates, such as NEMO's time_centered.
 * They are read through a Dimension that stands in for the real one. */
#ifndef FORMATS_CF_AUXILIARY_DATES_H
#define FORMATS_CF_AUXILIARY_DATES_H

#include "formats/metadata/axes.h"

enum { DATES_NAME_CAPACITY = 257 };

/* It must not move, since the dimension borrows the name. */
typedef struct {
    Dimension dimension; /* has_coordinates only if they were found */
    char name[DATES_NAME_CAPACITY];
    /* They are the time of the data, and the dimension has no coordinates, or ones that call
     * themselves times. */
    bool are_the_time;
} AuxiliaryDates;

typedef enum { DATES_NAMED_BY_DATA, DATES_ANYWHERE } DatesSearch;

/* Finds none if the axis's own coordinates are dates. Of those that the data names it prefers one
 * with the standard name "time". Any other in the data's group must have that. */
bool axis_find_dates(const Axis *axis, DatesSearch search, AuxiliaryDates *found, Error *error);

/* As axes_look_up, but the name may also be that of such dates, which are then found. */
bool axes_look_up_dates(const Axes *axes, const char *name, int length, int *axis,
                        AuxiliaryDates *found, Error *error);

#endif
