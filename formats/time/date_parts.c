#include "formats/time/date_parts.h"

#include <math.h>
#include <stddef.h>

enum { SEASONS = 4, SEASON_MONTHS = 3, DAY_HOURS = 24 };

const char *const DATE_PART_NAMES[] = {"year",   "season", "month",     "day",           "hour",
                                       "minute", "second", "dayofyear", "days_in_month", NULL};
const char *const PERIOD_NAMES[] = {"year", "season", "month", "day", "hour", NULL};
const char *const SEASON_NAMES[] = {"DJF", "MAM", "JJA", "SON", NULL};

/* Leap seconds never add up to half a day. */
static int64_t day_number(Calendar calendar, int year, int month, int day)
{
    return llrintl(calendar_instant(calendar, (Date){year, month, .day = day}) / DAY_SECONDS);
}

int date_part(Calendar calendar, Date date, DatePart part)
{
    if (part == PART_DAY_OF_YEAR)
        return calendar_day_of_year(calendar, date);
    if (part == PART_DAYS_IN_MONTH)
        return (int)(day_number(calendar, date.year, date.month + 1, 1) -
                     day_number(calendar, date.year, date.month, 1));
    return (int[]){date.year,       date.month / SEASON_MONTHS % SEASONS,
                   date.month,      date.day,
                   date.hour,       date.minute,
                   (int)date.second}[part];
}

int64_t period_number(Calendar calendar, Date date, DatePart period)
{
    int64_t year = date.year;
    if (period == PART_YEAR)
        return year;
    if (period == PART_SEASON)
        return year * SEASONS + date.month / SEASON_MONTHS;
    if (period == PART_MONTH)
        return year * YEAR_MONTHS + date.month - 1;
    int64_t day = day_number(calendar, date.year, date.month, date.day);
    return period == PART_DAY ? day : day * DAY_HOURS + date.hour;
}

Instant period_start(Calendar calendar, int64_t number, DatePart period)
{
    Date date = {(int)number, 1, .day = 1};
    if (period == PART_SEASON)
        date = (Date){(int)(number / SEASONS), (int)(number % SEASONS) * SEASON_MONTHS, .day = 1};
    if (period == PART_MONTH)
        date = (Date){(int)(number / YEAR_MONTHS), (int)(number % YEAR_MONTHS) + 1, .day = 1};
    if (period >= PART_DAY) {
        Instant start = (Instant)number * (period == PART_DAY ? DAY_SECONDS : HOUR_SECONDS);
        calendar_date(calendar, start + HOUR_SECONDS / 2.0L, &date);
        date.minute = 0;
        date.second = 0;
    }
    return calendar_instant(calendar, date);
}
