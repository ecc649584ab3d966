/* The checks of pairing.h between the files of a pattern. */
#include "formats/metadata/pair_verdict.h"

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
        return read || pair_warn_unchecked(&own, dimension->name, error);
    char *const *paths = dimension->owner->files.items;
    Pair pair = {{paths[watch->first.file], paths[file]}, {dimension, dimension}, true};
    return pair_judge(&own, &pair, &comparison, &watch->has_warned, error);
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
                               ? pair_judge_auxiliaries(pairing, &mismatch, true, error)
                               : pair_warn_unchecked(pairing, "the grid", error)));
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
