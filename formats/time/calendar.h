/* CF's calendars: from dates to the time that passes between them, and back. */
#ifndef FORMATS_TIME_CALENDAR_H
#define FORMATS_TIME_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

enum { MINUTE_SECONDS = 60, HOUR_SECONDS = 3600, DAY_SECONDS = 86400, YEAR_MONTHS = 12 };

/* Later and earlier years are no dates. */
enum { FARTHEST_YEAR = 999999999 };

typedef enum {
    CALENDAR_STANDARD, /* Julian until 1582-10-04, and Gregorian from the next day, 1582-10-15 */
    CALENDAR_PROLEPTIC_GREGORIAN,
    CALENDAR_JULIAN,
    CALENDAR_NOLEAP,
    CALENDAR_ALL_LEAP,
    CALENDAR_360_DAY,
    CALENDAR_TAI,
    CALENDAR_UTC, /* the only one with leap seconds */
    CALENDAR_UNKNOWN,
} Calendar;

/* As in ISO 8601, the year before 1 is 0. */
typedef struct {
    int year, month, day, hour, minute;
    long double second;
} Date;

/* Seconds since 1970-01-01. The first three calendars share the Gregorian day of that name. */
typedef long double Instant;

/* By any of its names, in any letter case. An empty one is the standard calendar. */
Calendar calendar_named(const char *name);

const char *calendar_name(Calendar calendar);

/* Of two names, which may be unknown ones. */
bool calendars_are_same(const char *a, const char *b);

/* The instant from which two calendars give the same dates: -inf if they always do, or inf. */
Instant calendars_agree_from(Calendar a, Calendar b);

/* The rest need a known calendar. */

/* A month, day or time beyond its range counts on, so the 32nd of January is the 1st of February.
 */
Instant calendar_instant(Calendar calendar, Date date);

/* Rounds to microseconds. False for NaN, and beyond the farthest year. */
bool calendar_date(Calendar calendar, Instant instant, Date *date);

bool calendar_has(Calendar calendar, Date date);

/* From 1. */
int calendar_day_of_year(Calendar calendar, Date date);

#endif
