#include "formats/metadata/coordinate_comparison.h"

#include "core/sizes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    *second = stretch_reversed(*second);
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
                               .units_relation = coordinates_convert_to(b, a->units),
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
