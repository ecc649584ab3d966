#include "formats/cf/period.h"

#include "core/element.h"
#include "formats/cf/companion.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/metadata/made_coordinates.h"

#include <math.h>

typedef struct {
    double middle, bounds[2];
    bool is_climatology;
} Period;

/* Widens the range to hold the first and the last row. Leaves it if they are no numbers. */
static bool take_ends(const Companion *companion, double range[2], Error *error)
{
    if (companion->fit != COMPANION_FITS || companion->dtype == DTYPE_NONE)
        return true;
    Conversion unpacking = cf_read_unpacking(companion->variable);
    size_t size = (size_t)dtype_size(companion->dtype);
    Text values = {0};
    bool read = true;
    for (int end = 0; read && end < 2; end++) {
        read = companion_read(companion, end * (companion_rows(companion) - 1), 1, &values, error);
        for (size_t i = 0; read && i < values.length; i += size) {
            double value =
                (double)units_convert(&unpacking, element_value(values.data + i, companion->dtype));
            range[0] = fmin(range[0], value);
            range[1] = fmax(range[1], value);
        }
    }
    text_free(&values);
    return read;
}

static bool measure(const Dimension *dimension, int64_t memory, Period *period, Error *error)
{
    Frame frame = {.input = dimension->owner, .memory = companion_allowance(memory)};
    frame.along[dimension->stored_axis] = dimension;
    Route to_coordinates = {.axis = dimension->stored_axis};
    Route to_bounds = {.parent = &to_coordinates};
    Companion coordinates;
    Companion bounds = {0};
    const DatasetFormat *format = frame.input->formats[metadata_first_file(frame.input)];
    dataset_enter(format, frame.input->label);
    bool done = companion_open(&coordinates, &frame, &to_coordinates, NULL, error) &&
                take_ends(&coordinates, period->bounds, error);
    period->middle = (period->bounds[0] + period->bounds[1]) / 2;
    if (done && isfinite(period->middle)) {
        period->is_climatology = variable_has(coordinates.variable, "climatology");
        done = companion_open(&bounds, &frame, &to_bounds, &coordinates.units, error) &&
               (bounds.shape.rank != 2 || take_ends(&bounds, period->bounds, error));
    }
    companion_close(&bounds);
    companion_close(&coordinates);
    return dataset_leave(format, done, "read its coordinates", error);
}

bool axis_keep_period(Axis *axis, int64_t memory, Arena *arena, Error *error)
{
    const Dimension *dimension = axis->dimensions > 0 ? axis->dimension[0] : NULL;
    if (!axis->is_folded || axis->extent != 1 || !dimension || !dimension->has_coordinates ||
        dimension->taken.count == 0)
        return true;
    Period *period = arena_copy(arena, &(Period){.bounds = {NAN, NAN}}, sizeof *period, error);
    Error cause = {0};
    if (!period)
        return false;
    if (!measure(dimension, memory, period, &cause))
        return cause.kind == ERROR_DATA || fail(error, cause.kind, "%s", cause.message);
    MadeCoordinates made = {dimension->name,          1,
                            &period->middle,          DTYPE_FLOAT64,
                            .bounds = period->bounds, period->is_climatology,
                            .like = dimension};
    return !isfinite(period->middle) || axis_make_coordinates(axis, &made, arena, error);
}
