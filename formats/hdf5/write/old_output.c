/* What an existing output means for a job that has not yet read its inputs. */
#include "formats/dataset/variable_pattern.h"
#include "formats/files/locks.h"
#include "formats/files/stream_names.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/read/lookup.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/edits.h"
#include "formats/hdf5/write/output_file.h"

#include <stdio.h>
#include <string.h>

bool hdf5_is_current(const OutputName *name)
{
    char path[PATH_MAX + 1];
    output_variable_path(name, path);
    if (name->options->shard.count > 0)
        return h5_part_is_current(name, path);
    Error ignored;
    Text stored = {0};
    h5_lock(name->path);
    hid_t file = h5_open_path(name->path, name->path, &ignored);
    if (file >= 0)
        h5_find_namesake(file, path);
    hid_t dataset = file < 0 ? file : H5Dopen2(file, path, H5P_DEFAULT);
    if (dataset >= 0)
        h5_attribute_string(dataset, JOB_ATTRIBUTE, 0, &stored);
    bool is_current = strcmp(text_string(&stored), name->options->job) == 0 &&
                      !h5_was_edited(name->path, dataset);
    h5_release(dataset);
    h5_release(file);
    h5_unlock();
    text_free(&stored);
    return is_current;
}

static bool is_hdf5_file(const char *path)
{
    Error ignored;
    char head[INPUT_MAX_PEEK] = {0};
    bool found = false;
    Input *input = output_is_stream(path) ? NULL : input_open(path, path, &ignored);
    if (input && input_peek(input, head, sizeof head, &ignored) >= 0)
        hdf5_recognise(input, head, &found, &ignored);
    input_close(input);
    return found;
}

bool hdf5_check_idle(const char *path, Error *error)
{
    if (locks_are_ignored() || !is_hdf5_file(path))
        return true;
    Error cause = {0};
    h5_lock(path);
    h5_release(h5_open_path(path, path, &cause));
    h5_unlock();
    return cause.kind != ERROR_LOCKED || fail(error, ERROR_LOCKED, "%s", cause.message);
}

typedef struct {
    hobj_ref_t wanted;
    bool found;
} Search;

static void compare_scale(void *context, int axis, const hobj_ref_t *scale)
{
    (void)axis;
    Search *search = context;
    search->found |= *scale == search->wanted;
}

/* Whether `other` is the output's dataset, or its coordinates. */
static bool belongs_to_output(hid_t file, const OutputName *name, const char *other)
{
    char path[PATH_MAX + 1];
    output_variable_path(name, path);
    h5_find_namesake(file, path);
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hobj_ref_t own;
    Search search = {0};
    if (dataset >= 0 && H5Rcreate(&own, dataset, ".", H5R_OBJECT, -1) >= 0 &&
        H5Rcreate(&search.wanted, file, other, H5R_OBJECT, -1) >= 0) {
        search.found = own == search.wanted;
        h5_visit_scales(dataset, compare_scale, &search);
    }
    h5_release(dataset);
    return search.found;
}

static bool check_skipped(const OutputName *name, const ArrayName *pattern, const char *dataset,
                          Error *error)
{
    ArrayName member = *pattern;
    snprintf(member.dataset, sizeof member.dataset, "%s", dataset);
    Error cause = {0};
    h5_lock(name->path);
    hid_t file = h5_open_path(name->path, name->path, &cause);
    hid_t chosen = file < 0 ? file : h5_choose_dataset(file, &member, &cause);
    h5_release(chosen);
    bool is_clear = chosen < 0 || belongs_to_output(file, name, member.dataset) ||
                    fail(error, ERROR_USAGE,
                         "%s: also matches the output's file, whose %s may or may not be an input; "
                         "write to a file that the pattern does not match",
                         pattern->label, member.dataset);
    if (cause.kind == ERROR_LOCKED)
        is_clear = fail(error, ERROR_LOCKED, "%s", cause.message);
    h5_release(file);
    return h5_finish(is_clear, "read", error);
}

bool hdf5_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error)
{
    ArrayName own = *pattern;
    snprintf(own.path, sizeof own.path, "%s", name->path);
    StringList matches = {0};
    Error cause = {0};
    bool is_clear = !variable_pattern_has_wildcard(own.dataset) ||
                    variable_pattern_list(&HDF5_FORMAT, &own, NULL, &matches, &cause) ||
                    cause.kind == ERROR_DATA || cause.kind == ERROR_NOT_FOUND ||
                    fail(error, cause.kind, "%s", cause.message);
    for (int i = 0; is_clear && i < matches.count; i++)
        is_clear = check_skipped(name, pattern, matches.items[i], error);
    string_list_free(&matches);
    return is_clear && check_skipped(name, pattern, pattern->dataset, error);
}
