#include "formats/picture/graduation.h"

#include "core/sizes.h"
#include "formats/picture/ticks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 8, FEW_ELEMENTS = 13 };

static void add(Graduation *ticks, ValueRange range, double place, const char *label)
{
    if (ticks->count == MOST_NAMED || place < range.low || place > range.high)
        return;
    char *own = ticks->label[ticks->count];
    snprintf(own, sizeof ticks->label[0], "%s", label);
    own[text_valid_length(own)] = '\0';
    ticks->place[ticks->count++] = place;
}

static void add_number(Graduation *ticks, ValueRange range, double place, const char *digits)
{
    char label[DECIMAL_CAPACITY + 4];
    snprintf(label, sizeof label, "%s%s", *digits == '-' ? "−" : "", digits + (*digits == '-'));
    add(ticks, range, place, label);
}

/* Zero is "0" in any notation, and the others share theirs. */
static void add_numbers(Graduation *ticks, ValueRange range, bool whole)
{
    Ticks round = ticks_within(range, whole);
    bool has_exponent = false;
    for (int i = 0; i < round.count; i++)
        has_exponent |= strchr(round.label[i], 'e') != NULL;
    for (int i = 0; i < round.count; i++) {
        char *label = round.label[i];
        for (int digits = 0; has_exponent && round.value[i] != 0 && digits < 17; digits++) {
            snprintf(label, DECIMAL_CAPACITY, "%.*e", digits, round.value[i]);
            if (strtod(label, NULL) == round.value[i])
                break;
        }
        add_number(ticks, range, round.value[i], label);
    }
}

void graduate_values(Graduation *ticks, ValueRange range)
{
    ticks->count = 0;
    add_numbers(ticks, range, false);
}

static void add_degrees(Graduation *ticks, ValueRange range, bool are_longitudes)
{
    static const double STEPS[] = {10, 15, 30, 60, 90};
    double span = range.high - range.low;
    Ticks round = ticks_within(range, false);
    for (int i = COUNT_OF(STEPS) - 1; span > 50 && i >= 0 && span / STEPS[i] < MOST_STEPS; i--) {
        round.count = 0;
        for (int k = 0; k < MOST_TICKS; k++)
            round.value[round.count++] = (ceil(range.low / STEPS[i]) + k) * STEPS[i];
    }
    for (int i = 0; i < round.count; i++) {
        double angle = are_longitudes ? remainder(round.value[i], 360) : round.value[i];
        const char *side = angle > 0 ? are_longitudes ? "E" : "N" : are_longitudes ? "W" : "S";
        char label[48];
        snprintf(label, sizeof label, "%.10g°%s", fabs(angle),
                 angle == 0 || fabs(angle) == 180 ? "" : side);
        add(ticks, range, round.value[i], label);
    }
}

typedef struct {
    DatePrecision unit;
    int count;
} Period;

/* The shortest round one of which the span has at most MOST_STEPS. */
static Period choose_period(double seconds)
{
    static const double LENGTH[] = {365.0 * DAY_SECONDS, 30.0 * DAY_SECONDS, DAY_SECONDS,
                                    HOUR_SECONDS,        MINUTE_SECONDS,     1};
    static const int COUNTS[][7] = {{0},           {1, 2, 3, 6},          {1, 2, 5, 10, 15},
                                    {1, 3, 6, 12}, {1, 2, 5, 10, 15, 30}, {1, 2, 5, 10, 15, 30}};
    for (DatePrecision unit = TO_SECOND; unit > TO_YEAR; unit--)
        for (const int *count = COUNTS[unit]; *count; count++)
            if (seconds <= MOST_STEPS * *count * LENGTH[unit])
                return (Period){unit, *count};
    int years = 1;
    for (int i = 0; seconds > (MOST_STEPS + 2.0) * years * LENGTH[TO_YEAR]; i++)
        years = i % 3 == 1 ? years / 2 * 5 : years * 2;
    return (Period){TO_YEAR, years};
}

static void add_date(Graduation *ticks, ValueRange range, double place, Date date,
                     DatePrecision unit)
{
    char label[96];
    int length = snprintf(label, sizeof label, "%04d", date.year);
    const int parts[] = {date.month, date.day, date.hour, date.minute, (int)date.second};
    for (int i = 0; i < (int)unit + (unit == TO_HOUR); i++)
        length += snprintf(label + length, sizeof label - (size_t)length, "%c%02d", "--\n::"[i],
                           parts[i]);
    add(ticks, range, place, label);
}

/* Days count from the first of each month, and leave out one that the next first would crowd. */
static void add_dates(Graduation *ticks, ValueRange range, Calendar calendar)
{
    Date start;
    if (!calendar_date(calendar, range.low, &start) ||
        !calendar_date(calendar, range.high, &(Date){0}))
        return;
    Period period = choose_period(range.high - range.low);
    DatePrecision unit = period.unit;
    int step = period.count;
    Date next = {start.year,
                 unit > TO_MONTH ? start.month : 1,
                 unit > TO_DAY ? start.day : 1,
                 unit > TO_HOUR ? start.hour : 0,
                 unit > TO_MINUTE ? start.minute : 0,
                 0};
    next.year -= unit == TO_YEAR ? (start.year % step + step) % step : 0;
    for (Date date; calendar_date(calendar, calendar_instant(calendar, next), &date);) {
        double place = (double)calendar_instant(calendar, date);
        if (place > range.high)
            break;
        if (unit != TO_DAY || step == 1 || (date.day % step == 1 && date.day + step / 2 < 31))
            add_date(ticks, range, place, date, unit);
        int *part[] = {&next.year, &next.month, &next.day, &next.hour, &next.minute};
        if (unit == TO_SECOND)
            next.second += step;
        else
            *part[unit] += unit == TO_DAY ? 1 : step;
    }
}

static bool has_few_integers(const Ruler *ruler)
{
    bool found = ruler->count <= FEW_ELEMENTS;
    for (int i = 0; found && i < ruler->count; i++)
        found = ruler_place(ruler, i) == trunc(ruler_place(ruler, i));
    return found;
}

void graduate_ruler(Graduation *ticks, const Ruler *ruler, ValueRange range)
{
    ticks->count = 0;
    if (ruler->kind == RULER_DATES) {
        add_dates(ticks, range, ruler->calendar);
        Date first;
        if (ticks->count == 0 && calendar_date(ruler->calendar, ruler->place[0], &first))
            add(ticks, range, ruler->place[0], date_text(first).text);
    } else if (ruler->kind == RULER_LATITUDES || ruler->kind == RULER_LONGITUDES) {
        add_degrees(ticks, range, ruler->kind == RULER_LONGITUDES);
    } else if (ruler->names.count > 0) {
        for (int i = 0; i < ruler->names.count; i++)
            add(ticks, range, i, ruler->names.items[i]);
    } else if (has_few_integers(ruler)) {
        for (int i = 0; i < ruler->count; i++) {
            char digits[DECIMAL_CAPACITY];
            snprintf(digits, sizeof digits, "%.15g", ruler_place(ruler, i) + 0.0);
            add_number(ticks, range, ruler_place(ruler, i), digits);
        }
    } else {
        add_numbers(ticks, range, ruler->kind == RULER_INDEX);
    }
}
