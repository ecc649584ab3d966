/* Dates as text: those of ISO 8601, and the looser ones of CF's units. */
#ifndef FORMATS_TIME_DATE_TEXT_H
#define FORMATS_TIME_DATE_TEXT_H

#include "formats/time/calendar.h"

typedef enum { TO_YEAR, TO_MONTH, TO_DAY, TO_HOUR, TO_MINUTE, TO_SECOND } DatePrecision;

typedef struct {
    Date date;               /* what was left out is at its start */
    DatePrecision precision; /* the last part that was given */
    long double last_place;  /* of the seconds: 1, or 0.1 after one decimal */
    int zone;                /* minutes ahead of UTC */
} WrittenDate;

/* Reads all of a text such as "1991", "1-1-1 0:0:0.0", "19910131T0600" or
 * "1991-01-31T06:00:00+01:00". Whether there is such a day is for calendar_has. */
bool date_parse(const char *text, WrittenDate *written);

/* The first instant of the period that a written date stands for, and the first after it. */
Instant date_start(const WrittenDate *written, Calendar calendar);
Instant date_end(const WrittenDate *written, Calendar calendar);

typedef struct {
    char text[48];
} DateText;

/* "1991-01-31", "1991-01-31T06:00" or "1991-01-31T06:00:01.5": as short as loses nothing. */
DateText date_text(Date date);

#endif
