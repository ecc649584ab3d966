#include "formats/metadata/coordinate_scan.h"

#include "core/number.h"
#include "core/sizes.h"

#include <stdlib.h>
#include <string.h>

/* So much is part of the fixed overhead. */
enum { FREE_BYTES = 4 << 20 };

static bool check_units(const Coordinates *self, Error *error)
{
    const Dimension *dimension = self->dimension;
    return coordinates_check_calendar(self, error) &&
           (!coordinates_are_mixed(self) ||
            fail(error, ERROR_DATA,
                 "%s: its %s is in '%s', which cannot be converted to the '%s' of %s",
                 dimension->owner->files.items[self->file], dimension->name,
                 self->traits.units.name, self->first_units.name,
                 dimension->owner->files.items[metadata_first_file(dimension->owner)]));
}

bool coordinates_scan_unchecked(const Dimension *dimension, int64_t memory,
                                CoordinatesVisitor *visit, void *context, Error *error)
{
    Coordinates coordinates;
    Stretch taken = dimension->taken;
    bool read = coordinates_open(&coordinates, dimension, metadata_first_file(dimension->owner),
                                 memory, error);
    int64_t block = coordinates_block_length(&coordinates, taken.count);
    long double *values = read ? allocate((size_t)block * sizeof *values, error) : NULL;
    read = values != NULL;
    for (int64_t done = 0; read && done < taken.count;) {
        Stretch part = {taken.first + done * taken.step, taken.step,
                        min64(block, taken.count - done)};
        read = coordinates_read_part(&coordinates, &part, values, error) &&
               visit(context, &coordinates, values, part.count, error);
        done += part.count;
    }
    free(values);
    coordinates_close(&coordinates);
    return read;
}

typedef struct {
    CoordinatesVisitor *visit;
    void *context;
} Checked;

static bool visit_checked(void *context, const Coordinates *coordinates, const long double *values,
                          int64_t count, Error *error)
{
    const Checked *self = context;
    return check_units(coordinates, error) &&
           self->visit(self->context, coordinates, values, count, error);
}

bool coordinates_scan(const Dimension *dimension, int64_t memory, CoordinatesVisitor *visit,
                      void *context, Error *error)
{
    return coordinates_scan_unchecked(dimension, memory, visit_checked, &(Checked){visit, context},
                                      error);
}

Dimension dimension_for_range(const Dimension *dimension)
{
    enum { MOST_SCANNED = 1 << 20 };
    Dimension scanned = *dimension;
    Stretch taken = dimension->taken;
    if (taken.count > MOST_SCANNED)
        scanned.taken = (Stretch){taken.first, taken.step * (taken.count - 1), 2};
    return scanned;
}

static bool append(void *context, const Coordinates *coordinates, const long double *values,
                   int64_t count, Error *error)
{
    (void)coordinates, (void)error;
    long double **next = context;
    memcpy(*next, values, (size_t)count * sizeof *values);
    *next += count;
    return true;
}

long double *coordinates_load(const Dimension *dimension, int64_t memory, Error *error)
{
    int64_t bytes = dimension->taken.count * (int64_t)sizeof(long double);
    if (bytes - FREE_BYTES > memory) {
        error_set(error, ERROR_DATA, "the coordinates of %s need a --memory of %s", dimension->name,
                  size_text(bytes).text);
        return NULL;
    }
    long double *values = allocate((size_t)bytes + 1, error);
    if (values && coordinates_scan(dimension, memory, append, &(long double *){values}, error))
        return values;
    free(values);
    return NULL;
}

bool coordinates_read_times(const Coordinates *coordinates, TimeScale *scale, Error *error)
{
    const Units *units = &coordinates->units;
    const char *name = coordinates->dimension->name;
    if (!coordinates->traits.is_text && units_read_times(units, scale))
        return true;
    if (units_are_dates(units) && calendar_named(units->calendar) == CALENDAR_UNKNOWN)
        return fail(error, ERROR_DATA, "%s has no dates, since its calendar, '%s', is none of CF's",
                    name, units->calendar);
    return fail(error, ERROR_DATA,
                "%s has no dates, since its units are '%s' and not like 'days since 2001-01-31'",
                name, units->name);
}
