#include "formats/metadata/selector.h"

#include "core/number.h"
#include "formats/metadata/climatology.h"
#include "formats/metadata/coordinate_scan.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this, taking off whole turns would round it. */
enum { FARTHEST_LONGITUDE = 100 * FULL_TURN };

typedef enum { BY_NUMBER, BY_LONGITUDE, BY_DATE, BY_TEXT } Manner;

typedef struct {
    const Selector *selector;
    Manner manner;
    TimeScale scale;
    bool is_single;        /* the coordinates have only float32's precision */
    long double low, high; /* instants, for dates */

    long double first, step; /* of the coordinates */
    long double last, gap;   /* the one at hand, and how far its nearer neighbour is */
    long double lowest, highest, nearest;
    int64_t seen, start, count;
    bool is_scattered;
} Search;

static bool read_date(Search *self, int side, Error *error)
{
    const char *text = self->selector->end[side];
    Calendar calendar = self->scale.calendar;
    WrittenDate written;
    if (!date_parse(text, &written))
        return fail(error, ERROR_DATA,
                    "%s takes a date such as 1991, 1991-01-31 or 1991-01-31T06:00, not '%s'",
                    self->selector->name, text);
    Date day = {written.date.year, written.date.month, .day = written.date.day};
    /* So that the 31st ends a month in any calendar. */
    Instant instant = day.day > 28 && !calendar_has(calendar, day)
                          ? calendar_instant(calendar, (Date){day.year, day.month + 1, .day = 1})
                          : (side ? date_end : date_start)(&written, calendar);
    /* Dates are rounded to microseconds, and the end is left out. */
    *(side ? &self->high : &self->low) = instant - fminl(written.last_place, 1e-6L) / 2;
    return true;
}

static bool read_end(Search *self, int side, Error *error)
{
    const Selector *selector = self->selector;
    const char *text = selector->end[side];
    long double *end = side ? &self->high : &self->low;
    Number number;
    *end = side ? HUGE_VALL : -HUGE_VALL;
    if (self->manner == BY_TEXT) {
        *end = coordinate_of_text(text);
        return !selector->is_range ||
               fail(error, ERROR_DATA, "%s holds texts, so it takes one, or indices such as %s=0:2",
                    selector->name, selector->name);
    }
    if (!*text || self->manner == BY_DATE)
        return !*text || read_date(self, side, error);
    if (!number_parse(text, &number) || isnan(number.real))
        return fail(error, ERROR_DATA, "%s takes a number, or a range such as 35..70, not '%s'",
                    selector->name, text);
    if (self->manner == BY_LONGITUDE && isfinite(number.real) &&
        fabs(number.real) > FARTHEST_LONGITUDE)
        return fail(error, ERROR_DATA, "%s is too far round to be a longitude", text);
    *end = number.is_float ? number.real : copysignl((long double)number.magnitude, number.real);
    return true;
}

static bool begin(Search *self, const Coordinates *coordinates, Error *error)
{
    const CoordinateTraits *traits = &coordinates->traits;
    const Units *units = &coordinates->units;
    bool is_angle = !units->name[0] || units_are_degrees(units);
    self->manner = traits->is_text          ? BY_TEXT
                   : units_are_dates(units) ? BY_DATE
                   : is_angle && coordinates_are_longitudes(traits, self->selector->name)
                       ? BY_LONGITUDE
                       : BY_NUMBER;
    self->is_single = traits->is_single;
    if ((self->manner == BY_DATE && !coordinates_read_times(coordinates, &self->scale, error)) ||
        !read_end(self, 0, error) || !read_end(self, 1, error))
        return false;
    long double low = self->low;
    const Selector *selector = self->selector;
    if (low > self->high && self->manner == BY_NUMBER &&
        cyclic_part_named(selector->name) != PART_COUNT)
        return fail(error, ERROR_DATA,
                    "%s=%s..%s does not wrap round; write the lower end first, or pick the steps "
                    "in a formula, as in x[[11, 0, 1]]",
                    selector->name, selector->end[0], selector->end[1]);
    if (low >= self->high && self->manner == BY_DATE &&
        strcmp(selector->end[0], selector->end[1]) != 0)
        return fail(error, ERROR_DATA, "%s=%s..%s selects nothing, since it ends before it starts",
                    selector->name, selector->end[0], selector->end[1]);
    if (low > self->high && self->manner == BY_LONGITUDE && isfinite(low - self->high)) {
        self->high += FULL_TURN * ceill((low - self->high) / FULL_TURN);
    } else if (low > self->high && self->manner == BY_NUMBER) {
        self->low = self->high;
        self->high = low;
    }
    return true;
}

/* What rounding may have done to a value, but never enough to reach a neighbour `gap` away. Even
 * steps may have been counted from the first value, and then share its rounding. */
static long double tolerance_at(const Search *self, long double value, long double gap)
{
    long double epsilon = self->is_single ? 2 * (long double)FLT_EPSILON : 1e-13L;
    long double share = gap < self->step && isfinite(self->step) ? gap / self->step : 1;
    return fminl(epsilon * fmaxl(fabsl(value), share * fabsl(self->first)), gap / 4);
}

/* Coordinates are often float32 values in a wider type. A whole one is no sign of that. */
static bool is_at(const Search *self, long double value, long double end)
{
    bool is_whole = value == floorl(value);
    long double miss = fabsl(value - end);
    return self->manner <= BY_LONGITUDE && !(is_whole && end == floorl(end)) &&
           (miss <= tolerance_at(self, value, self->gap) ||
            (!is_whole && miss <= self->gap / 4 && value == (long double)(float)end));
}

static bool is_wanted(const Search *self, long double value)
{
    return isfinite(value) && (value >= self->low || is_at(self, value, self->low)) &&
           (value <= self->high || is_at(self, value, self->high));
}

/* Infinite unless they differ. */
static long double gap_between(long double a, long double b)
{
    return fabsl(a - b) > 0 ? fabsl(a - b) : HUGE_VALL;
}

static long double distance(const Search *self, long double value)
{
    long double gap = value - self->low;
    return fabsl(self->manner == BY_LONGITUDE ? remainderl(gap, FULL_TURN) : gap);
}

static bool look_at(void *context, const Coordinates *coordinates, const long double *values,
                    int64_t count, Error *error)
{
    Search *self = context;
    if (self->seen == 0) {
        self->nearest = self->first = self->last = values[0];
        self->step = gap_between(values[0], values[count > 1]);
        if (!begin(self, coordinates, error))
            return false;
    }
    for (int64_t i = 0; i < count; i++, self->seen++) {
        long double value = values[i];
        self->gap =
            fminl(gap_between(value, self->last), gap_between(value, values[i + (i + 1 < count)]));
        self->last = value;
        self->lowest = fminl(self->lowest, value);
        self->highest = fmaxl(self->highest, value);
        if (!self->selector->is_range && distance(self, value) < distance(self, self->nearest))
            self->nearest = value;
        if (!is_wanted(self, self->manner == BY_DATE ? time_instant(&self->scale, value) : value))
            continue;
        self->start = self->count == 0 ? self->seen : self->start;
        self->is_scattered |= self->start + self->count++ != self->seen;
    }
    return true;
}

static long double turned(const Wrap *wrap, long double longitude)
{
    return longitude + wrap_shift(wrap, longitude);
}

/* Each longitude counts once, at the first turn that brings it into the range. */
static void go_round(Search *self, const long double *values, int64_t count, Located *located)
{
    Wrap *wrap = &located->wrap;
    long double slack = tolerance_at(self, FULL_TURN, self->step);
    *wrap = (Wrap){count, .is_turned = true, (double)(self->low - slack)};
    /* Some grids repeat their first columns at the end. */
    while (wrap->period > 1 && fabsl(values[wrap->period - 1] - values[0]) >= FULL_TURN - slack)
        wrap->period--;
    int64_t period = wrap->period;
    long double westernmost = HUGE_VALL;
    self->count = 0;
    for (int64_t i = 0; i < period; i++) {
        long double value = turned(wrap, values[i]);
        self->count += value <= self->high + slack;
        self->start = value < westernmost ? i : self->start;
        westernmost = fminl(westernmost, value);
    }
    bool falls = turned(wrap, values[(self->start + period - 1) % period]) <
                 turned(wrap, values[(self->start + 1) % period]);
    Stretch *taken = &located->taken;
    *taken = (Stretch){self->start, falls && self->count > 1 ? -1 : 1, self->count};
    int64_t last = taken->first + (taken->count - 1) * taken->step;
    taken->first += last < 0 ? period : 0;
    wrap->period = last < 0 || last >= period ? period : 0;
    self->is_scattered = false;
    long double before = -HUGE_VALL;
    for (int64_t i = 0; i < taken->count; i++) {
        long double value = turned(wrap, values[(taken->first + i * taken->step) % period]);
        self->is_scattered |= !(value > before && value <= self->high + slack);
        before = value;
    }
}

static bool locate_longitudes(Search *self, const Dimension *dimension, int64_t memory,
                              Located *located, Error *error)
{
    long double *values = coordinates_load(dimension, memory, error);
    if (!values)
        return false;
    int64_t count = dimension->taken.count;
    bool rises = true;
    self->is_single = true;
    for (int64_t i = 0; i < count; i++) {
        rises &= i == 0 || values[i] > values[i - 1];
        self->is_single &= values[i] == (long double)(float)values[i];
    }
    bool is_open = !isfinite(self->low) || !isfinite(self->high);
    /* No turn could bring another into the range. */
    bool is_within = self->count == count || (located->drops_axis && self->count == 1);
    if (rises && (is_open || is_within)) {
        free(values);
        return true;
    }
    self->low = isfinite(self->low) ? self->low : self->lowest;
    self->high = isfinite(self->high) ? self->high : self->highest;
    go_round(self, values, count, located);
    /* Outputs copy the values as they are stored unless they must be turned. */
    bool is_turned = false;
    for (int64_t i = 0; i < located->taken.count; i++) {
        int64_t index = located->taken.first + i * located->taken.step;
        int64_t period = located->wrap.period;
        is_turned |= wrap_shift(&located->wrap, values[period ? index % period : index]) != 0;
    }
    located->wrap.is_turned = is_turned;
    free(values);
    return true;
}

static DateText text_of(const Search *self, long double value)
{
    return self->manner == BY_DATE ? time_text(&self->scale, value)
                                   : coordinate_text(value, self->is_single);
}

static bool fail_empty(const Search *self, Error *error)
{
    const Selector *selector = self->selector;
    const char *name = selector->name;
    const char *value = selector->end[0];
    if (self->manner == BY_TEXT || self->seen == 0)
        return fail(error, ERROR_DATA, "there is no %s=%s", name, value);
    if (!selector->is_range && self->manner != BY_DATE)
        return fail(error, ERROR_DATA, "there is no %s=%s; the nearest is %s", name, value,
                    text_of(self, self->nearest).text);
    return fail(error, ERROR_DATA, "%s=%s%s%s selects nothing, since %s runs from %s to %s", name,
                value, selector->is_range ? ".." : "", selector->is_range ? selector->end[1] : "",
                name, text_of(self, self->lowest).text, text_of(self, self->highest).text);
}

bool selector_locate(const Selector *selector, const Dimension *dimension, int64_t memory,
                     Located *located, Error *error)
{
    const char *name = selector->name;
    if (!dimension->has_coordinates)
        return fail(error, ERROR_DATA,
                    "%s has no coordinates; give indices, such as %s=0:10, or drop the axis with "
                    "an index in its place, as in [:, 0]",
                    name, name);
    Search self = {selector, .lowest = HUGE_VALL, .highest = -HUGE_VALL};
    if (!coordinates_scan(dimension, memory, look_at, &self, error))
        return false;
    *located = (Located){{self.start, 1, self.count},
                         .drops_axis = !selector->is_range && self.manner != BY_DATE};
    if (self.manner == BY_LONGITUDE && !locate_longitudes(&self, dimension, memory, located, error))
        return false;
    if (self.count == 0)
        return fail_empty(&self, error);
    if (located->drops_axis && self.count > 1)
        return fail(error, ERROR_DATA, "%s=%s is there more than once; give an index", name,
                    selector->end[0]);
    return !self.is_scattered ||
           fail(error, ERROR_DATA, "%s is not in order, so the range is not in one piece; %s%s",
                name, dimension->joined ? "give the item join=" : "give indices",
                dimension->joined ? name : "");
}
