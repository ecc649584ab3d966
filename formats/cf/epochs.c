#include "formats/cf/epochs.h"

#include "core/sizes.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, MOST_DIGITS = 4 };
enum { FIRST_GREGORIAN_DAY = 2299161 }; /* 1582-10-15, as a Julian day number */

typedef struct {
    int64_t year, month, day;
    long double seconds; /* since midnight in UTC */
} Date;

static const char *usual_name(const char *calendar)
{
    static const char *const SYNONYMS[][2] = {{"", "standard"},
                                              {"gregorian", "standard"},
                                              {"365_day", "noleap"},
                                              {"366_day", "all_leap"}};
    for (int i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (strcasecmp(calendar, SYNONYMS[i][0]) == 0)
            return SYNONYMS[i][1];
    return calendar;
}

bool calendars_are_same(const char *a, const char *b)
{
    return strcasecmp(usual_name(a), usual_name(b)) == 0;
}

/* Takes the `lead` and a number. If they are not there, it changes nothing. */
static bool take_number(const char **text, const char *lead, int64_t *number)
{
    size_t length = strlen(lead);
    if (strncmp(*text, lead, length) != 0 || !isdigit((unsigned char)(*text)[length]))
        return false;
    *text += length;
    *number = 0;
    for (int i = 0; i < MOST_DIGITS && isdigit((unsigned char)**text); i++)
        *number = 10 * *number + (*(*text)++ - '0');
    return true;
}

static long double take_clock(const char **text)
{
    int64_t part[3] = {0};
    if (take_number(text, "", &part[0]) && take_number(text, ":", &part[1]))
        take_number(text, ":", &part[2]);
    long double seconds = (long double)(part[0] * HOUR + part[1] * MINUTE + part[2]);
    long double place = 1;
    if (**text == '.')
        while (isdigit((unsigned char)*++*text))
            seconds += (**text - '0') * (place /= 10);
    return seconds;
}

/* The seconds by which the zone is ahead of UTC. */
static int64_t take_zone(const char **text)
{
    if (strncasecmp(*text, "UTC", 3) == 0 || strncasecmp(*text, "GMT", 3) == 0)
        *text += 3;
    else if (toupper((unsigned char)**text) == 'Z')
        ++*text;
    int64_t sign = **text == '-' ? -1 : 1;
    int64_t hours = 0;
    int64_t minutes = 0;
    const char *start = *text;
    if (!take_number(text, sign < 0 ? "-" : "+", &hours))
        return 0;
    if (!take_number(text, ":", &minutes) && *text - start > 3) {
        minutes = hours % 100;
        hours /= 100;
    }
    return sign * (hours * HOUR + minutes * MINUTE);
}

static bool parse(const char *text, Date *date)
{
    *date = (Date){.month = 1, .day = 1};
    text += strspn(text, " ");
    if (!take_number(&text, "", &date->year))
        return false;
    if (take_number(&text, "-", &date->month))
        take_number(&text, "-", &date->day);
    size_t gap = strspn(text, " Tt");
    text += gap;
    date->seconds = gap > 0 ? take_clock(&text) : 0;
    text += strspn(text, " ");
    date->seconds -= (long double)take_zone(&text);
    return !text[strspn(text, " ")] && date->month >= 1 && date->month <= 12;
}

/* The standard calendar is the Julian one before October 1582. */
static bool find_day_number(const Date *date, const char *calendar, int64_t *number)
{
    bool is_proleptic = calendars_are_same(calendar, "proleptic_gregorian");
    /* These years start in March, so that leap days come last. */
    int64_t year = date->year + 4800 - (date->month < 3);
    int64_t days = date->day + (153 * ((date->month + 9) % 12) + 2) / 5 + 365 * year + year / 4;
    *number = days - year / 100 + year / 400 - 32045;
    if (!is_proleptic && *number < FIRST_GREGORIAN_DAY)
        *number = days - 32083;
    return is_proleptic || calendars_are_same(calendar, "standard");
}

bool epochs_subtract(Epoch a, Epoch b, long double *seconds)
{
    Date date[2];
    int64_t day[2];
    if (!parse(a.date, &date[0]) || !parse(b.date, &date[1]))
        return false;
    if (!find_day_number(&date[0], a.calendar, &day[0]) ||
        !find_day_number(&date[1], b.calendar, &day[1])) {
        if (!calendars_are_same(a.calendar, b.calendar) || date[0].year != date[1].year ||
            date[0].month != date[1].month)
            return false;
        day[0] = date[0].day;
        day[1] = date[1].day;
    }
    *seconds = (long double)((day[0] - day[1]) * DAY) + date[0].seconds - date[1].seconds;
    return true;
}
