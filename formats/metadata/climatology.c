#include "formats/metadata/climatology.h"

#include "core/sizes.h"
#include "formats/metadata/coordinate_scan.h"

#include <stdio.h>
#include <string.h>

enum { MONTHS = 12, MOST_STEPS = 366 };

DatePart cyclic_part_named(const char *name)
{
    static const DatePart CYCLIC[] = {PART_SEASON, PART_MONTH, PART_HOUR, PART_DAY_OF_YEAR};
    for (int i = 0; i < COUNT_OF(CYCLIC); i++)
        if (strcmp(name, DATE_PART_NAMES[CYCLIC[i]]) == 0)
            return CYCLIC[i];
    return PART_COUNT;
}

typedef struct {
    StepMatch *match;
    bool is_dated; /* the steps are dates too */
    int step[MOST_STEPS];
    int steps;
    const int64_t *index;
    int64_t seen;
} Matching;

/* -1 if it is none. */
static int part_of_date(long double value, DatePart part, const TimeScale *scale)
{
    Date date;
    return time_date(scale, value, &date) ? date_part(scale->calendar, date, part) : -1;
}

/* -1 if it is none. */
static int part_of_label(const Coordinates *coordinates, long double value, DatePart part)
{
    static const int LOWEST[PART_COUNT] = {[PART_MONTH] = 1, [PART_DAY_OF_YEAR] = 1};
    static const int HIGHEST[PART_COUNT] = {
        [PART_MONTH] = MONTHS, [PART_HOUR] = 23, [PART_DAY_OF_YEAR] = MOST_STEPS};
    for (int i = 0; part == PART_SEASON && SEASON_NAMES[i]; i++)
        if (coordinates->traits.is_text && value == coordinate_of_text(SEASON_NAMES[i]))
            return i;
    bool is_one = part != PART_SEASON && !coordinates->traits.is_text &&
                  !units_are_dates(&coordinates->units) && value >= LOWEST[part] &&
                  value <= HIGHEST[part] && value == (int)value;
    return is_one ? (int)value : -1;
}

static bool read_steps(void *context, const Coordinates *coordinates, const long double *values,
                       int64_t count, Error *error)
{
    Matching *self = context;
    DatePart *part = &self->match->part;
    TimeScale scale;
    if (self->is_dated && !coordinates_read_times(coordinates, &scale, error))
        return false;
    for (int64_t i = 0; i < count && *part != PART_COUNT; i++) {
        int step = self->is_dated ? part_of_date(values[i], *part, &scale)
                                  : part_of_label(coordinates, values[i], *part);
        for (int earlier = 0; earlier < self->steps; earlier++)
            step = self->step[earlier] == step ? -1 : step;
        self->step[self->steps++] = step;
        *part = step < 0 ? PART_COUNT : *part;
    }
    return true;
}

static bool meet_dates(void *context, const Coordinates *coordinates, const long double *values,
                       int64_t count, Error *error)
{
    Matching *self = context;
    StepMatch *match = self->match;
    TimeScale scale;
    if (!coordinates_read_times(coordinates, &scale, error))
        return false;
    for (int64_t i = 0; i < count && !match->differs; i++, self->seen++) {
        int own = part_of_date(values[i], match->part, &scale);
        int step = self->step[self->index ? self->index[self->seen] : self->seen];
        if (own < 0 || own == step)
            continue;
        match->differs = true;
        match->date = time_text(&scale, values[i]);
        if (match->part == PART_SEASON)
            snprintf(match->step.text, sizeof match->step.text, "%s", SEASON_NAMES[step]);
        else
            snprintf(match->step.text, sizeof match->step.text, "%d", step);
    }
    return true;
}

static bool holds_dates(const Dimension *dimension, int64_t memory, bool *found, Error *error)
{
    Coordinates coordinates = {0};
    TimeScale scale;
    bool read = coordinates_open(&coordinates, dimension, metadata_first_file(dimension->owner),
                                 memory, error);
    *found = read && units_are_dates(&coordinates.units) &&
             coordinates_read_times(&coordinates, &scale, &(Error){0});
    coordinates_close(&coordinates);
    return read;
}

bool climatology_match(const Dimension *dates, const Dimension *steps, const int64_t *index,
                       int64_t memory, StepMatch *match, Error *error)
{
    *match = (StepMatch){.part = PART_COUNT};
    DatePart named = cyclic_part_named(steps->name);
    bool is_a_year = steps->extent == MONTHS && steps->taken.count == MONTHS;
    if ((named == PART_COUNT && !is_a_year) || steps->taken.count > MOST_STEPS)
        return true;
    Matching self = {match, .index = index};
    bool are_dates = false;
    if (!holds_dates(dates, memory, &are_dates, error) ||
        (are_dates && !holds_dates(steps, memory, &self.is_dated, error)))
        return false;
    if (are_dates)
        match->part = !self.is_dated ? named : is_a_year ? PART_MONTH : PART_COUNT;
    return match->part == PART_COUNT ||
           (coordinates_scan(steps, memory, read_steps, &self, error) &&
            (match->part == PART_COUNT ||
             coordinates_scan(dates, memory, meet_dates, &self, error)));
}
