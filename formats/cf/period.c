#include "formats/cf/period.h"

#include "core/element.h"
#include "core/sizes.h"
#include "formats/cf/auxiliary_dates.h"
#include "formats/cf/companion_files.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/metadata/coordinate_scan.h"
#include "formats/metadata/made_coordinates.h"

#include <math.h>

typedef struct {
    double middle, bounds[2];
    bool is_climatology;
} Period;

typedef struct {
    Units units;
    bool wraps; /* they are longitudes */
    int64_t count;
    long double first, last;
    long double range[2];
} Survey;

static void widen_to(long double range[2], long double value)
{
    range[0] = fminl(range[0], value);
    range[1] = fmaxl(range[1], value);
}

/* Longitudes that jump, as from 359 to 0, go on round. */
static long double turns_towards(const Survey *survey, long double value, long double near)
{
    return survey->wraps ? FULL_TURN * rintl((near - value) / FULL_TURN) : 0;
}

static bool note(void *context, const Coordinates *coordinates, const long double *values,
                 int64_t count, Error *error)
{
    Survey *self = context;
    self->units = coordinates->units;
    self->wraps = units_are_longitudes(&self->units) && coordinates->dimension->taken.count > 2 &&
                  !coordinates->dimension->wrap.is_turned;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            continue;
        if (self->count++ == 0)
            self->first = self->last = values[i];
        self->last = values[i] + turns_towards(self, values[i], self->last);
        widen_to(self->range, self->last);
    }
    return !coordinates->traits.is_text || fail(error, ERROR_DATA, "texts have no middle");
}

/* Some units, such as CDO's 19991231.5, do not count evenly. */
static double middle_of(const Survey *survey)
{
    const long double *end = survey->range;
    TimeScale scale;
    if (units_read_times(&survey->units, &scale) && scale.counting == SPELLS_DAYS)
        return (double)time_value(
            &scale, (time_instant(&scale, end[0]) + time_instant(&scale, end[1])) / 2);
    return (double)((end[0] + end[1]) / 2);
}

/* Widens the range to hold all the cells. */
static bool take_cells(const Companion *bounds, Survey *survey, Error *error)
{
    if (bounds->fit != COMPANION_FITS || bounds->dtype == DTYPE_NONE || bounds->shape.rank != 2)
        return true;
    Unpacking unpacking = cf_read_unpacking(bounds->variable);
    Number fill = {.real = (double)NAN};
    cf_read_fill_value(bounds->variable, bounds->variable->dtype, &fill);
    size_t size = (size_t)dtype_size(bounds->dtype);
    int64_t rows = companion_rows(bounds);
    long double near = survey->first;
    Text values = {0};
    bool read = true;
    for (int64_t first = 0; read && first < rows; first += bounds->block_rows) {
        read =
            companion_read(bounds, first, min64(bounds->block_rows, rows - first), &values, error);
        for (size_t i = 0; read && i < values.length; i += size) {
            long double value = element_value(values.data + i, bounds->dtype);
            if (value == fill.real || !isfinite(value))
                continue;
            value = unpacked_value(&unpacking, values.data + i, bounds->dtype);
            near = value + turns_towards(survey, value, near);
            widen_to(survey->range, near);
        }
    }
    text_free(&values);
    return read;
}

static bool measure(const Dimension *dimension, int64_t memory, Period *period, Error *error)
{
    Survey survey = {.range = {NAN, NAN}};
    if (!coordinates_scan(dimension, memory, note, &survey, error))
        return false;
    period->middle = middle_of(&survey);
    Frame frame = {.input = dimension->owner, .memory = companion_allowance(memory)};
    frame.along[dimension->stored_axis] = dimension;
    Route to_coordinates = {dimension->is_auxiliary ? dimension->name : NULL,
                            .axis = dimension->stored_axis};
    Route to_bounds = {.parent = &to_coordinates};
    Companion bounds;
    const DatasetFormat *format = frame.input->formats[metadata_first_file(frame.input)];
    dataset_enter(format, frame.input->label);
    bool done = companion_open(&bounds, &frame, &to_bounds, &survey.units, error) &&
                take_cells(&bounds, &survey, error);
    Variable *coordinates = done ? route_follow(&to_coordinates, bounds.data) : NULL;
    period->is_climatology = coordinates && variable_has(coordinates, "climatology");
    for (int end = 0; end < 2; end++)
        period->bounds[end] = (double)survey.range[end];
    variable_close(coordinates);
    companion_close(&bounds);
    return dataset_leave(format, done, "read its coordinates", error);
}

bool axis_keep_period(Axis *axis, int64_t memory, Arena *arena, Error *error)
{
    const Dimension *dimension = axis->dimensions > 0 ? axis->dimension[0] : NULL;
    if (!axis->is_folded || axis->extent != 1 || !dimension || dimension->taken.count == 0)
        return true;
    const char *name = dimension->name;
    AuxiliaryDates *dates = arena_allocate(arena, sizeof *dates, error);
    Axis spanned = {dimension->taken.count, .dimensions = 1, .dimension = {dimension}};
    if (!dates || !axis_find_dates(&spanned, DATES_NAMED_BY_DATA, dates, error))
        return false;
    dimension = dates->are_the_time ? &dates->dimension : dimension;
    if (!dimension->has_coordinates)
        return true;
    Period *period = arena_allocate(arena, sizeof *period, error);
    Error cause = {0};
    if (!period)
        return false;
    Dimension scanned = dimension_for_range(dimension);
    if (!measure(&scanned, memory, period, &cause))
        return cause.kind == ERROR_DATA || fail(error, cause.kind, "%s", cause.message);
    MadeCoordinates made = {name,
                            1,
                            &period->middle,
                            DTYPE_FLOAT64,
                            .bounds = period->bounds,
                            period->is_climatology,
                            .like = dimension};
    return !isfinite(period->middle) || axis_make_coordinates(axis, &made, arena, error);
}
