#include "formats/metadata/pairing.h"

#include "formats/metadata/auxiliaries.h"
#include "formats/metadata/climatology.h"
#include "formats/metadata/coordinate_comparison.h"

#include <math.h>
#include <string.h>

#define BY_POSITION "give --align position"

/* What is compared, for messages. */
typedef struct {
    const char *label[2];
    const Dimension *dimension[2];
    bool is_pattern;
} Pair;

/* Coordinates that cannot be read do not stop a job that could do without them. */
static bool warn_unchecked(const Pairing *pairing, const char *name, Error *error)
{
    return error->kind == ERROR_DATA &&
           warnings_add(pairing->warnings, error, "%s, so %s cannot be checked; or " BY_POSITION,
                        error->message, name);
}

static void add_flip(Text *out, const Pair *pair)
{
    const Dimension *second = pair->dimension[1];
    if (pair->is_pattern) {
        text_add(out, "convert that file with a slice that flips it");
        return;
    }
    text_add(out, "flip one, as the slice [");
    for (const Dimension *before = metadata_all_dimensions(second->owner);
         before < metadata_stored_dimension(second->owner, second->stored_axis); before++)
        text_add(out, ":, ");
    text_add(out, "::-1] does");
}

/* What the slices leave may show nothing of a difference in order. */
static Relation relation_of(const Comparison *comparison)
{
    return comparison->sliced == COORDINATES_DIFFERENT ? comparison->stored : comparison->sliced;
}

static void add_advice(Text *out, const Pair *pair, const Comparison *comparison)
{
    Relation relation = relation_of(comparison);
    if (relation == COORDINATES_MIRRORED &&
        (pair->is_pattern || comparison->sliced == COORDINATES_MIRRORED))
        add_flip(out, pair);
    else if (relation == COORDINATES_MIRRORED)
        text_add(out, "count one's indices from the other end");
    else if (relation == COORDINATES_REORDERED && comparison->is_longitude &&
             !isnan(comparison->west))
        text_printf(out,
                    pair->is_pattern ? "convert that file with the slice [%s=%.9g..%.9g]"
                                     : "give it the slice [%s=%.9g..%.9g]",
                    pair->dimension[1]->name, comparison->west, comparison->west + FULL_TURN);
    else if (relation == COORDINATES_REORDERED)
        text_add(out, "sort one like the other");
    else if (comparison->is_time)
        text_add(out, "match only files of the same times");
    else
        text_add(out, "slice or regrid them alike");
}

static bool is_suspect(const Pair *pair, const Comparison *comparison)
{
    bool may_be_other_period =
        comparison->is_time && (!pair->is_pattern || pair->dimension[0]->owner->is_stacked);
    return comparison->sliced != COORDINATES_SAME && comparison->stored != COORDINATES_SAME &&
           (comparison->stored != COORDINATES_DIFFERENT || !may_be_other_period);
}

/* `name` is what the coordinates are called on each side. */
static bool report(const Pairing *pairing, const Pair *pair, const char *const name[2],
                   const Comparison *comparison, bool refuses, Error *error)
{
    Relation relation = relation_of(comparison);
    Text line = {0};
    text_printf(&line, "%s: its %s ", pair->label[1], name[1]);
    text_add(&line, relation == COORDINATES_MIRRORED    ? "runs the other way than"
                    : relation == COORDINATES_REORDERED ? "is in another order than"
                                                        : "has other coordinates than");
    text_printf(&line, " %s in %s", strcmp(name[0], name[1]) == 0 ? "that" : name[0],
                pair->label[0]);
    const Units *units = comparison->units;
    if (comparison->units_relation != UNITS_SAME && strcmp(units[0].name, units[1].name) != 0)
        text_printf(&line, " (%s against %s)", units[1].name, units[0].name);
    text_add(&line, ", but arrays are paired by position; ");
    add_advice(&line, pair, comparison);
    text_add(&line, ", or " BY_POSITION);
    bool goes_on = line.failed ? fail_no_memory(error)
                   : refuses   ? fail(error, ERROR_DATA, "%s", line.data)
                               : warnings_add(pairing->warnings, error, "%s", line.data);
    text_free(&line);
    return goes_on;
}

/* Sets `is_flagged` if it fails or warns, and else leaves it. */
static bool judge(const Pairing *pairing, const Pair *pair, const Comparison *comparison,
                  bool *is_flagged, Error *error)
{
    if (!is_suspect(pair, comparison))
        return true;
    *is_flagged = true;
    const char *name[] = {pair->dimension[0]->name, pair->dimension[1]->name};
    bool is_reordered =
        comparison->sliced != COORDINATES_DIFFERENT && comparison->stored != COORDINATES_DIFFERENT;
    return report(pairing, pair, name, comparison,
                  is_reordered && pairing->rule == ALIGN_COORDINATES, error);
}

static bool check_dimensions(const Pairing *pairing, const Dimension *a, const Dimension *b,
                             bool *is_flagged, Error *error)
{
    Pair pair = {{a->owner->label, b->owner->label}, {a, b}, false};
    Comparison comparison;
    return dimensions_compare(a, b, pairing->memory, &comparison, error)
               ? judge(pairing, &pair, &comparison, is_flagged, error)
               : warn_unchecked(pairing, b->name, error);
}

/* Only samples are compared, so nothing is refused. */
static bool judge_auxiliaries(const Pairing *pairing, const Mismatch *mismatch, bool is_pattern,
                              Error *error)
{
    if (mismatch->relation == COORDINATES_SAME)
        return true;
    Pair pair = {{mismatch->label[0], mismatch->label[1]}, {NULL, mismatch->mirrored}, is_pattern};
    const char *name[] = {mismatch->name[0], mismatch->name[1]};
    Comparison comparison = {.sliced = mismatch->relation, .stored = mismatch->relation};
    return report(pairing, &pair, name, &comparison, false, error);
}

static const Dimension *first_with_coordinates(const Axis *axis)
{
    for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++)
        if (axis->dimension[i]->has_coordinates)
            return axis->dimension[i];
    return NULL;
}

static bool check_steps(const Pairing *pairing, const Dimension *dates, const Dimension *steps,
                        const int64_t *index, StepMatch *match, Error *error)
{
    /* Whatever wants coordinates that cannot be read tells of that. */
    if (!climatology_match(dates, steps, index, pairing->memory, match, error))
        return error->kind == ERROR_DATA;
    return !match->differs ||
           warnings_add(pairing->warnings, error,
                        "%s: its %s %s meets %s %s of %s, since arrays are %s by position; %s, "
                        "or " BY_POSITION,
                        dates->owner->label, dates->name, match->date.text,
                        DATE_PART_NAMES[match->part], match->step.text, steps->owner->label,
                        index ? "indexed" : "paired",
                        index ? "count the index from 0 at its first step"
                              : "pick each date's own step with an array of indices");
}

static bool check_axis(const Pairing *pairing, const Axis *a, const Axis *b, bool *is_flagged,
                       Error *error)
{
    const Dimension *first = first_with_coordinates(a);
    const Dimension *second = first_with_coordinates(b);
    if (pairing->rule == ALIGN_POSITION || !first || !second || a->extent != b->extent ||
        a->extent == 0)
        return true;
    /* Then they have been compared where they first met. */
    for (int i = 0; i < a->dimensions; i++)
        if (a->dimension[i] == second)
            return true;
    bool differ = false;
    StepMatch match = {.part = PART_COUNT};
    bool goes_on = check_dimensions(pairing, first, second, &differ, error) &&
                   (differ || check_steps(pairing, first, second, NULL, &match, error)) &&
                   (differ || match.part != PART_COUNT ||
                    check_steps(pairing, second, first, NULL, &match, error));
    *is_flagged |= differ;
    return goes_on;
}

bool pairing_check_lookup(const Pairing *pairing, const Axes *table, int axis, const Axes *indexes,
                          const int64_t *index, Error *error)
{
    const Dimension *steps = first_with_coordinates(&table->axis[axis]);
    const Dimension *dates = NULL;
    int long_axes = 0;
    for (const Axis *own = indexes->axis; own < indexes->axis + indexes->rank; own++) {
        long_axes += own->extent != 1;
        dates = own->extent > 1 ? first_with_coordinates(own) : dates;
    }
    /* Dates that pick from their own axis sort or resample it. */
    if (pairing->rule == ALIGN_POSITION || !steps || !dates || long_axes != 1 ||
        dates->owner == steps->owner)
        return true;
    StepMatch match;
    return check_steps(pairing, dates, steps, index, &match, error) &&
           (match.part == PART_COUNT || table->rank == 1 || indexes->rank == 1 ||
            warnings_add(pairing->warnings, error,
                         "%s: an index with %d axes puts them all in the place of its %s; put "
                         "ravel() around the index, or " BY_POSITION,
                         steps->owner->label, indexes->rank, steps->name));
}

bool pairing_check_axis(const Pairing *pairing, const Axis *a, const Axis *b, Error *error)
{
    return check_axis(pairing, a, b, &(bool){false}, error);
}

bool pairing_check_broadcast(const Pairing *pairing, const Axes *a, const Axes *b, Error *error)
{
    bool is_flagged = false;
    for (int back = 1; back <= a->rank && back <= b->rank; back++)
        if (!check_axis(pairing, &a->axis[a->rank - back], &b->axis[b->rank - back], &is_flagged,
                        error))
            return false;
    Mismatch mismatch;
    return is_flagged || pairing->rule == ALIGN_POSITION ||
           (auxiliaries_compare(a, b, pairing->memory, &mismatch, error)
                ? judge_auxiliaries(pairing, &mismatch, false, error)
                : warn_unchecked(pairing, "the grid", error));
}

static bool is_single(const Dimension *dimension)
{
    return dimension->has_coordinates && dimension->taken.count == 1;
}

bool pairing_check_indexed(const Pairing *pairing, const Metadata *a, const Metadata *b,
                           Error *error)
{
    for (int i = 0; a && b && pairing->rule != ALIGN_POSITION && i < MAX_RANK; i++) {
        const Dimension *first = &metadata_all_dimensions(a)[i];
        for (int j = 0; is_single(first) && j < MAX_RANK; j++) {
            const Dimension *second = &metadata_all_dimensions(b)[j];
            if (is_single(second) && strcmp(first->name, second->name) == 0 &&
                (dimension_is_dropped(first) || dimension_is_dropped(second)) &&
                !check_dimensions(pairing, first, second, &(bool){false}, error))
                return false;
        }
    }
    return true;
}

/* An axis that is not joined, on its way through a pattern's files. */
typedef struct {
    Coordinates first; /* of the first file that has any */
    Coordinates own;   /* of the file at hand */
    bool has_warned;   /* one line is enough, though a later file may still be refused */
} Watch;

static bool check_file(const Pairing *pairing, Watch *watch, const Dimension *dimension, int file,
                       Error *error)
{
    Pairing own = *pairing;
    own.warnings = watch->has_warned ? NULL : pairing->warnings;
    bool is_first = !watch->first.open;
    Coordinates *opened = is_first ? &watch->first : &watch->own;
    Comparison comparison = {0};
    bool read = coordinates_open(opened, dimension, file, pairing->memory, error);
    if (!read || opened->traits.length != dimension->extent)
        coordinates_close(opened);
    else if (!is_first)
        read = coordinates_compare(&watch->first, opened, &comparison, error);
    watch->has_warned |= !read;
    if (!read || !watch->own.open)
        return read || warn_unchecked(&own, dimension->name, error);
    char *const *paths = dimension->owner->files.items;
    Pair pair = {{paths[watch->first.file], paths[file]}, {dimension, dimension}, true};
    return judge(&own, &pair, &comparison, &watch->has_warned, error);
}

static bool is_watched(const Dimension *dimension)
{
    return !dimension->joined && (dimension->has_coordinates || dimension->has_odd_coordinates);
}

/* File by file, so that each is opened once for all its axes. */
static bool check_grids(const Pairing *pairing, const Metadata *pattern, Error *error)
{
    const Dimension *dimension = metadata_all_dimensions(pattern);
    Watch watch[MAX_RANK] = {0};
    bool goes_on = true;
    for (int file = metadata_next_file(pattern, 0); goes_on && file < pattern->files.count;
         file = metadata_next_file(pattern, file + 1)) {
        for (int axis = 0; goes_on && axis < MAX_RANK; axis++)
            goes_on = !is_watched(&dimension[axis]) ||
                      check_file(pairing, &watch[axis], &dimension[axis], file, error);
        for (int axis = 0; axis < MAX_RANK; axis++)
            coordinates_close(&watch[axis].own);
    }
    bool has_warned = !pairing->warnings;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        has_warned |= watch[axis].has_warned;
        coordinates_close(&watch[axis].first);
    }
    Mismatch mismatch;
    return goes_on &&
           (has_warned || (auxiliaries_compare_files(pattern, pairing->memory, &mismatch, error)
                               ? judge_auxiliaries(pairing, &mismatch, true, error)
                               : warn_unchecked(pairing, "the grid", error)));
}

/* Sets `better` to the only dimension in which the files differ, if they are the same along the
 * joined one; or else to NULL. */
static bool find_better_join(const Pairing *pairing, const Dimension *joined,
                             const Dimension **better, Error *error)
{
    const Metadata *pattern = joined->owner;
    *better = NULL;
    for (int file = 1; file < pattern->files.count; file++)
        if (pattern->file_end[file] - pattern->file_end[file - 1] != pattern->file_end[0])
            return true;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        const Dimension *own = &metadata_all_dimensions(pattern)[axis];
        int64_t extent = own->joined ? pattern->file_end[0] : own->extent;
        Dimension in_a_file = *own;
        in_a_file.joined = false;
        in_a_file.extent = extent;
        in_a_file.taken = (Stretch){0, 1, extent};
        Comparison comparison = {0};
        if (own->has_coordinates && extent > 0 &&
            !coordinates_compare_files(&in_a_file, pairing->memory, &comparison, error)) {
            /* check_grids tells of what cannot be read. */
            *better = NULL;
            return error->kind == ERROR_DATA;
        }
        if (comparison.sliced == COORDINATES_SAME)
            continue;
        if (own->joined || *better || comparison.sliced != COORDINATES_DIFFERENT) {
            *better = NULL;
            break;
        }
        *better = own;
    }
    return true;
}

/* Sets `better` as find_better_join does, if it warns of that. If the order `is_settled`, only
 * calendars are checked. */
static bool check_course(const Pairing *pairing, const Dimension *joined, bool is_settled,
                         const Dimension **better, Error *error)
{
    const Metadata *pattern = joined->owner;
    const Dimension *all = metadata_all_dimensions(pattern);
    const char *as_they_are = joined == all ? "give the item join=0" : BY_POSITION;
    if (!joined->has_coordinates || joined->taken.count < 2)
        return true;
    Coordinates coordinates;
    int file = -1;
    bool read = coordinates_open(&coordinates, joined, metadata_first_file(pattern),
                                 pairing->memory, error) &&
                ((is_settled && !units_are_dates(&coordinates.units)) ||
                 coordinates_find_turn(&coordinates, &file, error));
    coordinates_close(&coordinates);
    if (read && pairing->rule != ALIGN_POSITION && !coordinates_check_calendar(&coordinates, error))
        return fail(error, ERROR_DATA, "%s, or " BY_POSITION, error->message);
    if (is_settled)
        return read || error->kind == ERROR_DATA;
    if (!read)
        return error->kind == ERROR_DATA &&
               warnings_add(pairing->warnings, error,
                            "%s, so the order of %s cannot be checked; or %s", error->message,
                            joined->name, as_they_are);
    if (file < 0 || !find_better_join(pairing, joined, better, error))
        return file < 0;
    if (*better)
        return warnings_add(pairing->warnings, error,
                            "%s: its files are joined along %s, but have the same %s and differ in "
                            "%s; give the item join=%d",
                            pattern->label, joined->name, joined->name, (*better)->name,
                            (int)(*better - all));
    return warnings_add(
        pairing->warnings, error,
        "%s: its %s repeats or turns back in %s; give the item join=%s to put the files "
        "in its order, or %s "
        "to join them as they are%s",
        pattern->label, joined->name, pattern->files.items[file], joined->name, as_they_are,
        joined == all ? ", or join=new to stack them" : "");
}

bool pairing_check_files(const Pairing *pairing, const Metadata *pattern, const Join *join,
                         Error *error)
{
    const Dimension *joined = pattern ? metadata_joined_dimension(pattern) : NULL;
    if (!joined || pattern->files.count < 2)
        return true;
    bool by_position = pairing->rule == ALIGN_POSITION;
    bool is_settled = joined == metadata_all_dimensions(pattern) ? join->is_given : by_position;
    const Dimension *better = NULL;
    if (!join->dimension[0] && !check_course(pairing, joined, is_settled, &better, error))
        return false;
    Pairing own = *pairing;
    own.warnings = better ? NULL : pairing->warnings;
    return by_position || check_grids(&own, pattern, error);
}
