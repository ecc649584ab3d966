#include "formats/time/calendar.h"

#include "core/sizes.h"

#include <math.h>
#include <strings.h>

/* 1582-10-15. Days are counted from 1970-01-01. */
enum { FIRST_GREGORIAN_DAY = -141427, MICROSECONDS = 1000000 };

/* The usual name is the first. */
static const char *const NAMES[CALENDAR_UNKNOWN][4] = {
    {"standard", "gregorian", ""},
    {"proleptic_gregorian"},
    {"julian"},
    {"noleap", "365_day", "no_leap", "365"},
    {"all_leap", "366_day", "366"},
    {"360_day", "360"},
    {"tai"},
    {"utc"},
};

/* The months that began after a leap second, as YYYYMM. */
static const int LEAPS[] = {197207, 197301, 197401, 197501, 197601, 197701, 197801, 197901, 198001,
                            198107, 198207, 198307, 198507, 198801, 199001, 199101, 199207, 199307,
                            199407, 199601, 199707, 199901, 200601, 200901, 201207, 201507, 201701};

Calendar calendar_named(const char *name)
{
    for (Calendar calendar = 0; calendar < CALENDAR_UNKNOWN; calendar++)
        for (int i = 0; i < COUNT_OF(NAMES[0]) && NAMES[calendar][i]; i++)
            if (strcasecmp(name, NAMES[calendar][i]) == 0)
                return calendar;
    return CALENDAR_UNKNOWN;
}

const char *calendar_name(Calendar calendar)
{
    return calendar == CALENDAR_UNKNOWN ? "unknown" : NAMES[calendar][0];
}

bool calendars_are_same(const char *a, const char *b)
{
    Calendar calendar = calendar_named(a);
    return calendar == CALENDAR_UNKNOWN ? strcasecmp(a, b) == 0 : calendar == calendar_named(b);
}

Instant calendars_agree_from(Calendar a, Calendar b)
{
    if (a == b && a != CALENDAR_UNKNOWN)
        return -HUGE_VALL;
    return a <= CALENDAR_PROLEPTIC_GREGORIAN && b <= CALENDAR_PROLEPTIC_GREGORIAN
               ? (Instant)FIRST_GREGORIAN_DAY * DAY_SECONDS
               : HUGE_VALL;
}

static int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* The first day of a month, which is counted from January of the year 0. Not for the standard
 * calendar. */
static int64_t month_start(Calendar calendar, int64_t months)
{
    /* These years start in March, so that leap days come last. */
    int64_t year = divide_down(months - 2, YEAR_MONTHS);
    int64_t days = 365 * year + (153 * (months - 2 - YEAR_MONTHS * year) + 2) / 5;
    switch (calendar) {
    case CALENDAR_360_DAY:
        return 30 * (months - INT64_C(1970) * YEAR_MONTHS);
    case CALENDAR_NOLEAP:
        return days - 718991;
    case CALENDAR_ALL_LEAP:
        return days + year - 720960;
    case CALENDAR_JULIAN:
        return days + divide_down(year, 4) - 719470;
    default:
        return days + divide_down(year, 4) - divide_down(year, 100) + divide_down(year, 400) -
               719468;
    }
}

static int64_t months_of(Date date)
{
    return (int64_t)date.year * YEAR_MONTHS + date.month - 1;
}

static int64_t day_number(Calendar calendar, Date date)
{
    if (calendar != CALENDAR_STANDARD)
        return month_start(calendar, months_of(date)) + date.day - 1;
    int64_t day = day_number(CALENDAR_PROLEPTIC_GREGORIAN, date);
    /* The days that were left out count as the next. */
    return day >= FIRST_GREGORIAN_DAY
               ? day
               : min64(day_number(CALENDAR_JULIAN, date), FIRST_GREGORIAN_DAY);
}

static Date date_of_day(Calendar calendar, int64_t day)
{
    if (calendar == CALENDAR_STANDARD)
        calendar = day < FIRST_GREGORIAN_DAY ? CALENDAR_JULIAN : CALENDAR_PROLEPTIC_GREGORIAN;
    /* Every calendar repeats after 400 years. */
    enum { CYCLE = 400 * YEAR_MONTHS };
    int64_t first = month_start(calendar, 0);
    int64_t months = divide_down((day - first) * CYCLE, month_start(calendar, CYCLE) - first) + 1;
    while (month_start(calendar, months) > day)
        months--;
    int64_t year = divide_down(months, YEAR_MONTHS);
    return (Date){(int)year, (int)(months - year * YEAR_MONTHS) + 1,
                  .day = (int)(day - month_start(calendar, months)) + 1};
}

/* The midnight after a leap second, if there were none. */
static int64_t leap_end(int number)
{
    Date date = {LEAPS[number] / 100, LEAPS[number] % 100, .day = 1};
    return day_number(CALENDAR_UTC, date) * DAY_SECONDS;
}

Instant calendar_instant(Calendar calendar, Date date)
{
    int64_t whole = day_number(calendar, date) * DAY_SECONDS + (int64_t)date.hour * HOUR_SECONDS +
                    (int64_t)date.minute * MINUTE_SECONDS;
    int leaps = 0;
    while (calendar == CALENDAR_UTC && leaps < COUNT_OF(LEAPS) && leap_end(leaps) <= whole)
        leaps++;
    return (Instant)(whole + leaps) + date.second;
}

bool calendar_date(Calendar calendar, Instant instant, Date *date)
{
    if (!(fabsl(instant) < (Instant)FARTHEST_YEAR * 359 * DAY_SECONDS))
        return false;
    int64_t whole = (int64_t)floorl(instant);
    int64_t fraction = llrintl((instant - (Instant)whole) * MICROSECONDS);
    whole += fraction / MICROSECONDS;
    bool is_leap = false;
    for (int i = 0; calendar == CALENDAR_UTC && i < COUNT_OF(LEAPS) && whole >= leap_end(i); i++)
        is_leap = whole-- == leap_end(i);
    int64_t day = divide_down(whole, DAY_SECONDS);
    int seconds = (int)(whole - day * DAY_SECONDS);
    *date = date_of_day(calendar, day);
    date->hour = seconds / HOUR_SECONDS;
    date->minute = seconds % HOUR_SECONDS / MINUTE_SECONDS;
    date->second =
        seconds % MINUTE_SECONDS + is_leap + (long double)(fraction % MICROSECONDS) / MICROSECONDS;
    return true;
}

bool calendar_has(Calendar calendar, Date date)
{
    Date found;
    date.second = floorl(date.second);
    return calendar_date(calendar, calendar_instant(calendar, date), &found) &&
           found.month == date.month && found.day == date.day && found.hour == date.hour &&
           found.minute == date.minute && found.year == date.year;
}

int calendar_day_of_year(Calendar calendar, Date date)
{
    Date first = {date.year, 1, .day = 1};
    return (int)(day_number(calendar, date) - day_number(calendar, first)) + 1;
}
