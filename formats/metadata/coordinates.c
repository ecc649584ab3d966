/* Coordinates are read as long doubles, which hold every 64-bit integer. A text becomes its hash.
 */
#include "formats/metadata/coordinates.h"

#include "core/decimal.h"
#include "core/number.h"
#include "core/sizes.h"
#include "formats/cf/coordinate_file.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { BLOCK = 1 << 16 };
/* A chunk is decoded whole for every block, so a large one is read in few blocks. */
enum { BLOCKS_IN_A_CHUNK = 8 };
/* What reading takes for each byte of a chunk, and how much of that the fixed overhead covers. */
enum { CHUNK_COPIES = 6, FREE_BYTES = 16 << 20 };

bool coordinates_are_times(const CoordinateTraits *traits, const char *name)
{
    return units_are_dates(&traits->units) || strcasecmp(traits->axis, "T") == 0 ||
           strcmp(traits->standard_name, "time") == 0 || strcasecmp(name, "time") == 0;
}

long double coordinate_of_text(const char *text)
{
    Digest digest = {0};
    digest_add(&digest, text, strlen(text));
    return (long double)(digest.low ^ digest.high);
}

DateText coordinate_text(long double value, bool is_single)
{
    char digits[DECIMAL_CAPACITY];
    if (value == rintl(value) && fabsl(value) < 0x1p64L)
        snprintf(digits, sizeof digits, "%.0Lf", value);
    else if (is_single)
        decimal_format(digits, DTYPE_FLOAT32, &(float){(float)value});
    else
        decimal_format(digits, DTYPE_FLOAT64, &(double){(double)value});
    DateText text;
    snprintf(text.text, sizeof text.text, "%.47s", digits);
    return text;
}

bool coordinate_cast(long double value, DType dtype, Number *number)
{
    *number = (Number){.is_float = true, .real = (double)value};
    if (dtype_is_float(dtype))
        return !isfinite(value) || dtype_round(dtype, number->real) == number->real;
    long double whole = rintl(value);
    if (!(fabsl(value - whole) <= 4 * LDBL_EPSILON * fabsl(value) && fabsl(whole) < 0x1p64L))
        return false;
    *number =
        (Number){.negative = whole < 0, .real = (double)whole, .magnitude = (uint64_t)fabsl(whole)};
    return number_cast(number, dtype);
}

bool coordinates_are_longitudes(const CoordinateTraits *traits, const char *name)
{
    return units_are_longitudes(&traits->units) || strstr(traits->standard_name, "longitude") ||
           strcasecmp(name, "lon") == 0 || strcasecmp(name, "longitude") == 0;
}

bool coordinates_check_memory(const CoordinateTraits *traits, const char *path, int64_t memory,
                              Error *error)
{
    int64_t needed = CHUNK_COPIES * traits->chunk_bytes - FREE_BYTES;
    return needed <= memory ||
           fail(error, ERROR_DATA, "%s: a chunk of its coordinates needs a --memory of %s", path,
                size_text(needed).text);
}

UnitsRelation coordinates_convert_to(Coordinates *self, Units units)
{
    UnitsRelation relation = units_compare(&self->traits.units, &units, &self->conversion);
    self->units = relation <= UNITS_CONVERTIBLE && units.name[0] ? units : self->traits.units;
    return relation;
}

static bool open_file(Coordinates *self, int file, Error *error)
{
    const Metadata *owner = self->dimension->owner;
    coordinate_file_close(self->open);
    self->file = file;
    self->open = coordinate_file_open(self->dimension, file, &self->traits, error);
    self->is_mixed |= coordinates_convert_to(self, self->units) > UNITS_CONVERTIBLE;
    return self->open &&
           coordinates_check_memory(&self->traits, owner->files.items[file], self->memory, error);
}

bool coordinates_open(Coordinates *coordinates, const Dimension *dimension, int file,
                      int64_t memory, Error *error)
{
    *coordinates = (Coordinates){dimension, memory, .file = file};
    bool opened = open_file(coordinates, file, error);
    coordinates->first_units = coordinates->traits.units;
    return opened;
}

void coordinates_close(Coordinates *coordinates)
{
    coordinate_file_close(coordinates->open);
    coordinates->open = NULL;
}

/* Opens the file that holds the stretch's first index, and narrows the stretch to that file. */
static bool seek(Coordinates *self, Stretch *stretch, Error *error)
{
    const Dimension *dimension = self->dimension;
    *stretch = wrap_first_run(&dimension->wrap, *stretch);
    if (!dimension->joined)
        return true;
    int file = metadata_locate(dimension->owner, stretch);
    return file == self->file || open_file(self, file, error);
}

/* Whether the open file's values are other dates than they would be in the first one's calendar. */
static bool calendars_clash(const Coordinates *self, const long double *values, int64_t count)
{
    const Units *first = &self->first_units;
    const Units *own = &self->traits.units;
    if (calendars_are_same(first->calendar, own->calendar) || !units_are_dates(first) ||
        !units_are_dates(own))
        return false;
    Instant from =
        calendars_agree_from(calendar_named(first->calendar), calendar_named(own->calendar));
    TimeScale scale;
    bool clashes = !units_read_times(own, &scale);
    for (int64_t i = 0; !clashes && i < count; i++)
        clashes = time_instant(&scale, values[i]) < from;
    return clashes;
}

bool coordinates_are_mixed(const Coordinates *self)
{
    return self->is_mixed ||
           units_are_dates(&self->traits.units) != units_are_dates(&self->first_units);
}

bool coordinates_check_calendar(const Coordinates *self, Error *error)
{
    const Metadata *owner = self->dimension->owner;
    const char *name[] = {self->traits.units.calendar, self->first_units.calendar};
    return !self->is_of_other_calendar ||
           fail(error, ERROR_DATA,
                "%s: its %s is in the %s calendar, and that of %s in the %s one; join only files "
                "of one calendar",
                owner->files.items[self->file], self->dimension->name,
                *name[0] ? name[0] : "standard", owner->files.items[metadata_first_file(owner)],
                *name[1] ? name[1] : "standard");
}

bool coordinates_read_part(Coordinates *self, Stretch *part, long double *values, Error *error)
{
    if (!seek(self, part, error) || !coordinate_file_read(self->open, *part, values, error))
        return false;
    self->is_of_other_calendar = calendars_clash(self, values, part->count);
    for (int64_t i = 0; !self->traits.is_text && i < part->count; i++) {
        values[i] = units_convert(&self->conversion, values[i]);
        values[i] += wrap_shift(&self->dimension->wrap, values[i]);
    }
    return true;
}

int64_t coordinates_block_length(const Coordinates *self, int64_t count)
{
    return clamp64(max64(BLOCK, self->traits.chunk_length / BLOCKS_IN_A_CHUNK), 1, count);
}
