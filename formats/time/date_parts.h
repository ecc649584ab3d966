/* The parts of a date under xarray's names, and the periods that a date lies in. */
#ifndef FORMATS_TIME_DATE_PARTS_H
#define FORMATS_TIME_DATE_PARTS_H

#include "formats/time/calendar.h"

typedef enum {
    PART_YEAR,
    PART_SEASON, /* 0 for December to February */
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_DAY_OF_YEAR,
    PART_DAYS_IN_MONTH,
    PART_COUNT,
} DatePart;

/* These end with NULL. The periods are the parts as far as the hour. */
extern const char *const DATE_PART_NAMES[], *const PERIOD_NAMES[], *const SEASON_NAMES[];

int date_part(Calendar calendar, Date date, DatePart part);

/* Periods that follow each other have numbers that do. */
int64_t period_number(Calendar calendar, Date date, DatePart period);

Instant period_start(Calendar calendar, int64_t number, DatePart period);

#endif
