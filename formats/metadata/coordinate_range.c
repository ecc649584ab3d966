#include "formats/metadata/coordinate_range.h"

#include "formats/metadata/coordinate_scan.h"

#include <math.h>
#include <string.h>

/* What netCDF gives for floats that were never written. */
#define UNWRITTEN 0x1.ep122L

typedef struct {
    int64_t count; /* of finite numbers */
    long double first, last, lowest, highest;
    bool rises, falls, is_single;
    Units units;
} Survey;

static bool note(void *context, const Coordinates *coordinates, const long double *values,
                 int64_t count, Error *error)
{
    Survey *self = context;
    self->units = coordinates->units;
    self->is_single = coordinates->traits.is_single;
    for (int64_t i = 0; i < count; i++) {
        long double value = values[i];
        if (!isfinite(value) || value == UNWRITTEN)
            continue;
        if (self->count++ == 0)
            self->first = self->last = self->lowest = self->highest = value;
        self->rises |= value > self->last;
        self->falls |= value < self->last;
        self->lowest = fminl(self->lowest, value);
        self->highest = fmaxl(self->highest, value);
        self->last = value;
    }
    return !coordinates->traits.is_text || fail(error, ERROR_DATA, "texts have no range");
}

static CoordinateRange range_of(const Survey *survey, const char *name)
{
    CoordinateRange range = {name, .are_unordered = survey->rises && survey->falls};
    long double end[] = {range.are_unordered ? survey->lowest : survey->first,
                         range.are_unordered ? survey->highest : survey->last};
    TimeScale scale;
    Date date[2];
    range.are_dates = units_read_times(&survey->units, &scale) &&
                      time_date(&scale, end[0], &date[0]) && time_date(&scale, end[1], &date[1]);
    for (int i = 0; i < 2; i++)
        range.end[i] =
            range.are_dates ? date_text(date[i]) : coordinate_text(end[i], survey->is_single);
    return range;
}

bool coordinate_ranges_find(const Metadata *metadata, int64_t memory, CoordinateRanges *ranges,
                            Error *error)
{
    ranges->count = 0;
    for (int axis = 0; metadata && axis < MAX_RANK; axis++) {
        Dimension dimension = dimension_for_range(&metadata->dimension[axis]);
        bool is_repeat = false;
        for (int i = 0; dimension.name && i < ranges->count; i++)
            is_repeat |= strcmp(ranges->item[i].name, dimension.name) == 0;
        if (!dimension.has_coordinates || is_repeat)
            continue;
        Survey survey = {0};
        bool read = coordinates_scan(&dimension, memory, note, &survey, error);
        if (!read && error->kind != ERROR_DATA)
            return false;
        if (read && survey.count > 0)
            ranges->item[ranges->count++] = range_of(&survey, dimension.name);
    }
    return true;
}
