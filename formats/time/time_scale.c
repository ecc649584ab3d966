#include "formats/time/time_scale.h"

#include "core/sizes.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* So many months from the epoch. Its day is the last of a month that is too short for it. */
static Instant after_months(const TimeScale *scale, int months)
{
    WrittenDate day = scale->epoch;
    day.date.month += months;
    WrittenDate last = day;
    last.date.month++;
    last.date.day = 0;
    return fminl(date_start(&day, scale->calendar), date_start(&last, scale->calendar));
}

static Instant instant_of_months(const TimeScale *scale, long double months)
{
    if (!(fabsl(months) < FARTHEST_YEAR))
        return NAN;
    int whole = (int)floorl(months);
    Instant start = after_months(scale, whole);
    return start + (months - whole) * (after_months(scale, whole + 1) - start);
}

static Instant instant_of_digits(const TimeScale *scale, long double value)
{
    if (!(value >= 0 && value / 10000 < FARTHEST_YEAR))
        return NAN;
    int64_t digits = (int64_t)value;
    Date date = {(int)(digits / 10000), (int)(digits / 100 % 100), .day = (int)(digits % 100)};
    return calendar_has(scale->calendar, date)
               ? calendar_instant(scale->calendar, date) + (value - floorl(value)) * DAY_SECONDS
               : NAN;
}

/* A float32 may miss by minutes, and so fall into the hour or month before. */
static Instant roundest_stored_as(const TimeScale *scale, float value, Instant instant)
{
    static const int GRAINS[] = {DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS, 1};
    for (int i = 0; i < COUNT_OF(GRAINS); i++) {
        Instant round = GRAINS[i] * rintl(instant / GRAINS[i]);
        if ((float)time_value(scale, round) == value)
            return round;
    }
    return instant;
}

Instant time_instant(const TimeScale *scale, long double value)
{
    long double count = value * scale->unit;
    Instant instant = scale->counting == COUNTS_SECONDS  ? scale->origin + count
                      : scale->counting == COUNTS_MONTHS ? instant_of_months(scale, count)
                                                         : instant_of_digits(scale, value);
    if (scale->is_single && fabsl(value) < FLT_MAX && value == (float)value)
        return roundest_stored_as(scale, (float)value, instant);
    long double seconds = scale->counting == COUNTS_MONTHS ? count * 31 * DAY_SECONDS : count;
    bool is_rounded = scale->unit >= 1 && value != floorl(value) &&
                      fabsl(instant - rintl(instant)) <= fabsl(seconds) * (long double)DBL_EPSILON;
    return is_rounded ? rintl(instant) : instant;
}

long double time_value(const TimeScale *scale, Instant instant)
{
    Date date;
    if (scale->counting == COUNTS_SECONDS)
        return (instant - scale->origin) / scale->unit;
    if (!calendar_date(scale->calendar, instant, &date))
        return NAN;
    if (scale->counting == SPELLS_DAYS) {
        Instant day =
            calendar_instant(scale->calendar, (Date){date.year, date.month, .day = date.day});
        return date.year * 10000.0L + date.month * 100 + date.day + (instant - day) / DAY_SECONDS;
    }
    const Date *epoch = &scale->epoch.date;
    long double guess =
        ((long double)date.year - epoch->year) * YEAR_MONTHS + date.month - epoch->month;
    if (fabsl(guess) >= FARTHEST_YEAR)
        return NAN;
    int months = (int)guess + 1;
    while (after_months(scale, months) > instant)
        months--;
    Instant start = after_months(scale, months);
    return (months + (instant - start) / (after_months(scale, months + 1) - start)) / scale->unit;
}

bool time_date(const TimeScale *scale, long double value, Date *date)
{
    return calendar_date(scale->calendar, time_instant(scale, value), date);
}

DateText time_text(const TimeScale *scale, long double value)
{
    Date date;
    DateText number;
    snprintf(number.text, sizeof number.text, "%.17Lg", value);
    return time_date(scale, value, &date) ? date_text(date) : number;
}
