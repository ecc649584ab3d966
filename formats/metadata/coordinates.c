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
#include <stdlib.h>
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

/* Has values converted to `units` from now on. If they cannot be, they are left in their own. */
static UnitsRelation convert_to(Coordinates *self, Units units)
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
    self->open =
        coordinate_file_open(owner, file, self->dimension->stored_axis, &self->traits, error);
    self->is_mixed |= convert_to(self, self->units) > UNITS_CONVERTIBLE;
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
    const int64_t *end = dimension->owner->file_end;
    int file = self->file;
    while (stretch->first >= end[file])
        file++;
    while (file > 0 && stretch->first < end[file - 1])
        file--;
    if (file != self->file && !open_file(self, file, error))
        return false;
    int64_t start = file > 0 ? end[file - 1] : 0;
    *stretch = stretch_within(*stretch, start, end[file] - start, &(int64_t){0});
    return true;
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

/* Reads `count` of the stretch's values, after the first `done`. */
static bool read_values(Coordinates *self, Stretch stretch, int64_t done, int64_t count,
                        long double *values, Error *error)
{
    for (int64_t got = 0; got < count;) {
        Stretch part = {stretch.first + (done + got) * stretch.step, stretch.step, count - got};
        if (!coordinates_read_part(self, &part, values + got, error))
            return false;
        got += part.count;
    }
    /* So that they can be compared and sorted. */
    for (int64_t i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? HUGE_VALL : values[i];
    return true;
}

int64_t coordinates_block_length(const Coordinates *self, int64_t count)
{
    return clamp64(max64(BLOCK, self->traits.chunk_length / BLOCKS_IN_A_CHUNK), 1, count);
}

/* Two stretches of one length, and room for a block of each. */
typedef struct {
    Coordinates *side[2];
    Stretch stretch[2];
    bool wraps; /* they are longitudes */
    int64_t block;
    long double *values[2];
    double *west; /* as in Comparison */
} Match;

/* What float32 may have rounded away, but never enough to reach a neighbour. */
static long double tolerance_of(const Match *match, int64_t count)
{
    const long double *values = match->values[0];
    long double lowest = HUGE_VALL;
    long double highest = -HUGE_VALL;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            lowest = fminl(lowest, values[i]);
            highest = fmaxl(highest, values[i]);
        }
    }
    if (match->side[0]->traits.is_text || lowest > highest)
        return 0;
    long double largest = fmaxl(fmaxl(-lowest, highest), match->wraps ? FULL_TURN : 0);
    long double rounding = largest * (long double)FLT_EPSILON;
    return count > 1 ? fminl(rounding, (highest - lowest) / (long double)(4 * count)) : rounding;
}

static bool blocks_agree(const Match *match, int64_t count, long double tolerance)
{
    for (int64_t i = 0; i < count; i++) {
        long double a = match->values[0][i];
        long double b = match->values[1][i];
        if (a != b && !(fabsl(match->wraps ? remainderl(a - b, FULL_TURN) : a - b) <= tolerance))
            return false;
    }
    return true;
}

static bool agree_in_order(const Match *match, bool *agree, Error *error)
{
    int64_t total = match->stretch[0].count;
    *agree = true;
    for (int64_t done = 0; *agree && done < total; done += match->block) {
        int64_t count = min64(match->block, total - done);
        for (int i = 0; i < 2; i++)
            if (!read_values(match->side[i], match->stretch[i], done, count, match->values[i],
                             error))
                return false;
        *agree = blocks_agree(match, count, tolerance_of(match, count));
    }
    return true;
}

static int rising(const void *left, const void *right)
{
    long double a = *(const long double *)left;
    long double b = *(const long double *)right;
    return (a > b) - (a < b);
}

/* A whole number if there is one after the point before the first. */
static double western_bound(const long double *values, int64_t count)
{
    for (int64_t i = 1; i < count; i++)
        if (values[i] <= values[i - 1])
            return NAN;
    long double half_step = count > 1 ? (values[1] - values[0]) / 2 : 0;
    long double whole = floorl(values[0]);
    return (double)(values[0] - whole < 1.5L * half_step ? whole : values[0] - half_step);
}

/* Of stretches that lie whole in the blocks. */
static bool agree_when_sorted(const Match *match)
{
    int64_t count = match->stretch[0].count;
    long double tolerance = tolerance_of(match, count);
    *match->west = western_bound(match->values[0], count);
    for (int side = 0; side < 2; side++) {
        long double *values = match->values[side];
        for (int64_t i = 0; match->wraps && i < count; i++)
            if (isfinite(values[i]))
                values[i] -= FULL_TURN * floorl((values[i] + tolerance) / FULL_TURN);
        qsort(values, (size_t)count, sizeof *values, rising);
    }
    return blocks_agree(match, count, tolerance);
}

static bool find_relation(Match *match, Relation *relation, Error *error)
{
    bool agree;
    Stretch *second = &match->stretch[1];
    *relation = COORDINATES_SAME;
    if (!agree_in_order(match, &agree, error))
        return false;
    if (agree)
        return true;
    *relation = COORDINATES_MIRRORED;
    *second =
        (Stretch){second->first + (second->count - 1) * second->step, -second->step, second->count};
    if (!agree_in_order(match, &agree, error))
        return false;
    if (!agree)
        *relation = second->count <= match->block && agree_when_sorted(match)
                        ? COORDINATES_REORDERED
                        : COORDINATES_DIFFERENT;
    return true;
}

static bool relate(Coordinates *a, Coordinates *b, bool is_sliced, Comparison *comparison,
                   Relation *relation, Error *error)
{
    Match match = {
        {a, b}, .wraps = comparison->is_longitude && !a->traits.is_text, .west = &comparison->west};
    for (int i = 0; i < 2; i++) {
        const Dimension *dimension = match.side[i]->dimension;
        match.stretch[i] = is_sliced ? dimension->taken : (Stretch){0, 1, dimension->extent};
    }
    int64_t count = match.stretch[0].count;
    bool is_one_variable = !a->dimension->joined && !b->dimension->joined &&
                           memcmp(&a->traits.identity, &b->traits.identity, sizeof(Digest)) == 0;
    *relation = COORDINATES_SAME;
    if (is_one_variable && memcmp(&match.stretch[0], &match.stretch[1], sizeof(Stretch)) == 0)
        return true;
    *relation = COORDINATES_DIFFERENT;
    if (count != match.stretch[1].count || a->traits.is_text != b->traits.is_text ||
        comparison->units_relation == UNITS_UNLIKE ||
        (comparison->is_time && comparison->units_relation == UNITS_UNKNOWN))
        return true;
    match.block = max64(coordinates_block_length(a, count), coordinates_block_length(b, count));
    match.values[0] = allocate(2 * (size_t)match.block * sizeof(long double), error);
    if (!match.values[0])
        return false;
    match.values[1] = match.values[0] + match.block;
    bool related = find_relation(&match, relation, error);
    free(match.values[0]);
    /* Values in several units that happen to be a permutation say nothing. */
    if (*relation != COORDINATES_SAME && (a->is_mixed || b->is_mixed))
        *relation = COORDINATES_DIFFERENT;
    return related;
}

bool coordinates_compare(Coordinates *a, Coordinates *b, Comparison *comparison, Error *error)
{
    const char *name[] = {a->dimension->name, b->dimension->name};
    *comparison = (Comparison){.is_time = coordinates_are_times(&a->traits, name[0]) ||
                                          coordinates_are_times(&b->traits, name[1]),
                               .is_longitude = coordinates_are_longitudes(&a->traits, name[0]) ||
                                               coordinates_are_longitudes(&b->traits, name[1]),
                               .units = {a->traits.units, b->traits.units},
                               .units_relation = convert_to(b, a->units),
                               .west = NAN};
    return relate(a, b, true, comparison, &comparison->sliced, error) &&
           (comparison->sliced == COORDINATES_SAME ||
            relate(a, b, false, comparison, &comparison->stored, error));
}

bool dimensions_compare(const Dimension *a, const Dimension *b, int64_t memory,
                        Comparison *comparison, Error *error)
{
    Coordinates side[2] = {0};
    bool compared = coordinates_open(&side[0], a, metadata_first_file(a->owner), memory, error) &&
                    coordinates_open(&side[1], b, metadata_first_file(b->owner), memory, error) &&
                    coordinates_compare(&side[0], &side[1], comparison, error);
    coordinates_close(&side[0]);
    coordinates_close(&side[1]);
    return compared;
}

bool coordinates_compare_files(const Dimension *dimension, int64_t memory, Comparison *comparison,
                               Error *error)
{
    const Metadata *owner = dimension->owner;
    *comparison = (Comparison){0};
    if (owner->files.count == 1)
        return true;
    Coordinates first;
    bool read = coordinates_open(&first, dimension, metadata_first_file(owner), memory, error);
    for (int file = first.file;
         read && comparison->sliced == COORDINATES_SAME &&
         comparison->units_relation != UNITS_UNKNOWN &&
         (file = metadata_next_file(owner, file + 1)) < owner->files.count;) {
        Coordinates own;
        read = coordinates_open(&own, dimension, file, memory, error) &&
               coordinates_compare(&first, &own, comparison, error);
        coordinates_close(&own);
    }
    coordinates_close(&first);
    return read;
}

/* Where a coordinate has got to. */
typedef struct {
    long double last; /* NaN before the first value */
    int direction;    /* 0 until it shows */
} Course;

/* A converted value that repeats may be rounded to either side. */
static bool keeps_course(Course *course, const long double *values, int64_t count,
                         bool is_converted)
{
    if (is_converted && fabsl(values[0] - course->last) <= 1e-12L * fabsl(values[0]))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int direction = rising(&values[i], &course->last);
        if (!isnan(course->last) && (direction == 0 || direction == -course->direction))
            return false;
        *course = (Course){values[i], direction};
    }
    return true;
}

bool coordinates_find_turn(Coordinates *coordinates, int *file, Error *error)
{
    Stretch taken = coordinates->dimension->taken;
    int64_t block = coordinates_block_length(coordinates, taken.count);
    long double *values = allocate((size_t)block * sizeof *values, error);
    Course course = {NAN, 0};
    bool read = values != NULL;
    bool was_converted = false;
    *file = -1;
    for (int64_t done = 0; read && !coordinates->is_of_other_calendar && done < taken.count;) {
        Stretch part = {taken.first + done * taken.step, taken.step,
                        min64(block, taken.count - done)};
        coordinates->is_mixed = false;
        read = coordinates_read_part(coordinates, &part, values, error);
        course.last = coordinates->is_mixed ? NAN : course.last;
        /* Texts have no order, so they only show if they repeat the very first. */
        bool is_text = coordinates->traits.is_text;
        bool is_converted = !units_convert_nothing(&coordinates->conversion);
        if (read && *file < 0 &&
            (is_text ? values[0] == course.last
                     : !keeps_course(&course, values, part.count, is_converted || was_converted)))
            *file = coordinates->file;
        course.last = read && is_text && done == 0 ? values[0] : course.last;
        was_converted = is_converted;
        done += part.count;
    }
    free(values);
    return read;
}
