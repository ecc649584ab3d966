#include "formats/metadata/pairing.h"

#include "formats/metadata/coordinates.h"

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

static void add_advice(Text *out, const Pair *pair, const Comparison *comparison)
{
    const Dimension *second = pair->dimension[1];
    if (comparison->sliced == COORDINATES_MIRRORED && !pair->is_pattern) {
        text_add(out, "flip one, as the slice [");
        for (const Dimension *before = second->owner->dimension; before < second; before++)
            text_add(out, ":, ");
        text_add(out, "::-1] does");
    } else if (comparison->sliced == COORDINATES_MIRRORED) {
        text_add(out, "convert that file with a slice that flips it");
    } else if (comparison->sliced == COORDINATES_REORDERED && comparison->is_longitude) {
        text_add(out, "shift one, as 'cdo sellonlatbox,0,360,-90,90' does");
    } else if (comparison->sliced == COORDINATES_REORDERED) {
        text_add(out, "sort one like the other");
    } else {
        text_add(out, "slice or regrid them alike");
    }
}

/* Sets `is_flagged` if it fails or warns. */
static bool judge(const Pairing *pairing, const Pair *pair, const Comparison *comparison,
                  bool *is_flagged, Error *error)
{
    bool is_reordered =
        comparison->sliced != COORDINATES_DIFFERENT && comparison->stored != COORDINATES_DIFFERENT;
    *is_flagged = comparison->sliced != COORDINATES_SAME &&
                  comparison->stored != COORDINATES_SAME && (is_reordered || !comparison->is_time);
    if (!*is_flagged)
        return true;
    const char *name[] = {pair->dimension[0]->name, pair->dimension[1]->name};
    Text line = {0};
    text_printf(&line, "%s: its %s ", pair->label[1], name[1]);
    text_add(&line, comparison->sliced == COORDINATES_MIRRORED    ? "runs the other way than"
                    : comparison->sliced == COORDINATES_REORDERED ? "is in another order than"
                                                                  : "has other coordinates than");
    text_printf(&line, " %s in %s, but arrays are paired by position; ",
                strcmp(name[0], name[1]) == 0 ? "that" : name[0], pair->label[0]);
    add_advice(&line, pair, comparison);
    text_add(&line, ", or " BY_POSITION);
    bool goes_on = line.failed ? fail_no_memory(error)
                   : is_reordered && pairing->rule == ALIGN_COORDINATES
                       ? fail(error, ERROR_DATA, "%s", line.data)
                       : warnings_add(pairing->warnings, error, "%s", line.data);
    text_free(&line);
    return goes_on;
}

static const Dimension *first_with_coordinates(const Axis *axis)
{
    for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++)
        if (axis->dimension[i]->has_coordinates)
            return axis->dimension[i];
    return NULL;
}

bool pairing_check_axis(const Pairing *pairing, const Axis *a, const Axis *b, Error *error)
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
    Pair pair = {{first->owner->label, second->owner->label}, {first, second}, false};
    Comparison comparison;
    return dimensions_compare(first, second, pairing->memory, &comparison, error)
               ? judge(pairing, &pair, &comparison, &(bool){false}, error)
               : warn_unchecked(pairing, second->name, error);
}

bool pairing_check_broadcast(const Pairing *pairing, const Axes *a, const Axes *b, Error *error)
{
    for (int back = 1; back <= a->rank && back <= b->rank; back++)
        if (!pairing_check_axis(pairing, &a->axis[a->rank - back], &b->axis[b->rank - back], error))
            return false;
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
    Comparison comparison;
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
    bool is_flagged;
    bool goes_on = judge(&own, &pair, &comparison, &is_flagged, error);
    watch->has_warned |= is_flagged;
    return goes_on;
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
    for (int axis = 0; axis < MAX_RANK; axis++)
        coordinates_close(&watch[axis].first);
    return goes_on;
}

static bool check_course(const Pairing *pairing, const Metadata *pattern, Error *error)
{
    const Dimension *joined = metadata_all_dimensions(pattern);
    if (!joined->has_coordinates || joined->taken.count < 2)
        return true;
    Coordinates coordinates;
    int file;
    bool read = coordinates_open(&coordinates, joined, metadata_first_file(pattern),
                                 pairing->memory, error) &&
                coordinates_find_turn(&coordinates, &file, error);
    coordinates_close(&coordinates);
    if (!read)
        return error->kind == ERROR_DATA &&
               warnings_add(pairing->warnings, error,
                            "%s, so the order of %s cannot be checked; or give the item join=0",
                            error->message, joined->name);
    return file < 0 ||
           warnings_add(pairing->warnings, error,
                        "%s: its %s repeats or turns back in %s; leave out what overlaps, or give "
                        "the item join=0 to join the files as they are, or join=new to stack them",
                        pattern->label, joined->name, pattern->files.items[file]);
}

bool pairing_check_files(const Pairing *pairing, const Metadata *pattern, bool is_deliberate,
                         Error *error)
{
    return !pattern || pattern->files.count < 2 ||
           ((pairing->rule == ALIGN_POSITION || check_grids(pairing, pattern, error)) &&
            (is_deliberate || check_course(pairing, pattern, error)));
}
