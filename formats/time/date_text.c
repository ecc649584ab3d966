#include "formats/time/date_text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Takes one of the `leads`, unless there are none, and up to `most` digits. If they are not there,
 * it changes nothing. */
static bool take_number(const char **text, const char *leads, int most, int *number)
{
    const char *next = *text;
    if ((*leads && !(*next && strchr(leads, *next++))) || count_digits(next) == 0)
        return false;
    for (*number = 0; most-- > 0 && isdigit((unsigned char)*next); next++)
        *number = 10 * *number + (*next - '0');
    *text = next;
    return true;
}

static bool take_day(const char **text, WrittenDate *written)
{
    Date *date = &written->date;
    int sign = **text == '-' ? -1 : 1;
    *text += **text == '-' || **text == '+';
    size_t digits = count_digits(*text);
    bool is_packed = digits == strlen("YYYYMMDD") && (*text)[digits] != '-';
    const char *leads = is_packed ? "" : "-/";
    if (!take_number(text, "", is_packed ? 4 : 9, &date->year))
        return false;
    date->year *= sign;
    if (take_number(text, leads, 2, &date->month))
        written->precision = take_number(text, leads, 2, &date->day) ? TO_DAY : TO_MONTH;
    return count_digits(*text) == 0;
}

static void take_clock(const char **text, WrittenDate *written)
{
    Date *date = &written->date;
    const char *leads = count_digits(*text) == 4 || count_digits(*text) == 6 ? "" : ":";
    int second;
    if (!take_number(text, "", 2, &date->hour))
        return;
    written->precision = take_number(text, leads, 2, &date->minute) ? TO_MINUTE : TO_HOUR;
    if (written->precision == TO_HOUR || !take_number(text, leads, 2, &second))
        return;
    written->precision = TO_SECOND;
    date->second = second;
    if (**text == '.')
        while (isdigit((unsigned char)*++*text))
            date->second += (**text - '0') * (written->last_place /= 10);
}

/* A zone needs no sign after a space. */
static int take_zone(const char **text)
{
    size_t gap = strspn(*text, " ");
    *text += gap;
    if (strncasecmp(*text, "UTC", 3) == 0 || strncasecmp(*text, "GMT", 3) == 0)
        *text += 3;
    else if (toupper((unsigned char)**text) == 'Z')
        ++*text;
    int sign = **text == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    const char *start = *text;
    if (!take_number(text, "+-", 4, &hours) && !(gap > 0 && take_number(text, "", 4, &hours)))
        return 0;
    if (!take_number(text, ":", 2, &minutes) && *text - start > 3) {
        minutes = hours % 100;
        hours /= 100;
    }
    return sign * (hours * 60 + minutes);
}

bool date_parse(const char *text, WrittenDate *written)
{
    *written = (WrittenDate){{.month = 1, .day = 1}, .last_place = 1};
    text += strspn(text, " ");
    if (!take_day(&text, written))
        return false;
    if (written->precision == TO_DAY) {
        size_t gap = strspn(text, " Tt_");
        text += gap;
        if (gap > 0)
            take_clock(&text, written);
        written->zone = take_zone(&text);
    }
    const Date *date = &written->date;
    return !text[strspn(text, " ")] && date->month >= 1 && date->month <= YEAR_MONTHS &&
           date->day >= 1 && date->day <= 31 && date->hour <= 24 && date->minute < 60 &&
           date->second < 61;
}

Instant date_start(const WrittenDate *written, Calendar calendar)
{
    Date date = written->date;
    date.minute -= written->zone;
    return calendar_instant(calendar, date);
}

Instant date_end(const WrittenDate *written, Calendar calendar)
{
    WrittenDate next = *written;
    Date *date = &next.date;
    int *part[] = {&date->year, &date->month, &date->day, &date->hour, &date->minute};
    if (next.precision == TO_SECOND)
        date->second += next.last_place;
    else
        ++*part[next.precision];
    return date_start(&next, calendar);
}

DateText date_text(Date date)
{
    DateText out;
    int length = snprintf(out.text, sizeof out.text, "%.4d-%02d-%02dT%02d:%02d:%09.6Lf", date.year,
                          date.month, date.day, date.hour, date.minute, date.second);
    while (out.text[length - 1] == '0')
        length--;
    length -= out.text[length - 1] == '.';
    if (date.second == 0)
        length -= (int)strlen(date.hour || date.minute ? ":00" : "T00:00:00");
    out.text[length] = '\0';
    return out;
}
