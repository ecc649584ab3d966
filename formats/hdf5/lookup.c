#include "formats/hdf5/lookup.h"

#include "core/spelling.h"
#include "formats/hdf5/files.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/tree.h"
#include "formats/hdf5/types.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LISTED = 12 };

/* The last link to another file that was followed. */
typedef struct {
    char target[PATH_MAX];
    char path[PATH_MAX];
} Crossing;

/* NOLINTBEGIN(readability-non-const-parameter) */
static herr_t note_crossing(const char *parent, const char *group, const char *target,
                            const char *object, unsigned *flags, hid_t access, void *context)
{
    (void)group, (void)object, (void)flags, (void)access;
    Crossing *crossing = context;
    snprintf(crossing->target, PATH_MAX, "%s", target);
    if (!h5_find_file(parent, target, crossing->path))
        crossing->path[0] = '\0';
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

/* HDF5 does not say why it could not follow a link to another file. False if there is none. */
static bool explain_crossing(hid_t file, const ArrayName *name, Error *error)
{
    Crossing crossing = {"", ""};
    hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, note_crossing, &crossing);
    h5_release(H5Oopen(file, name->dataset, access));
    h5_release(access);
    if (!crossing.target[0])
        return false;
    hid_t opened = crossing.path[0] ? h5_open_referred(crossing.path, error) : H5I_INVALID_HID;
    if (!crossing.path[0] || opened >= 0)
        error_set(error, ERROR_NOT_FOUND, "%s: is a link whose target in %s is missing",
                  name->label, crossing.target);
    h5_release(opened);
    return true;
}

hid_t h5_open_object(hid_t file, const ArrayName *name, Error *error)
{
    hid_t object = H5Oopen(file, name->dataset[0] ? name->dataset : "/", H5P_DEFAULT);
    if (object >= 0)
        return object;
    h5_fail(error, ERROR_DATA, name->label, "open");
    if (H5Oexists_by_name(file, name->dataset, H5P_DEFAULT) > 0 ||
        explain_crossing(file, name, error) || error->kind != ERROR_DATA)
        return object;
    StringList paths = {0};
    Spelling spelling = {.word = name->dataset};
    /* A group that cannot be read may well hold it. */
    if (!h5_find_datasets(file, "", &paths) && H5Lexists(file, name->dataset, H5P_DEFAULT) < 0) {
        string_list_free(&paths);
        return object;
    }
    for (int i = 0; i < paths.count; i++)
        spelling_offer(&spelling, paths.items[i] + (name->dataset[0] != '/'));
    if (H5Lexists(file, name->dataset, H5P_DEFAULT) > 0)
        error_set(error, ERROR_NOT_FOUND, "%s: is a link whose target is missing", name->label);
    else if (spelling.nearest)
        error_set(error, ERROR_NOT_FOUND, "%s: no such dataset; did you mean %s?", name->label,
                  spelling.nearest);
    else
        error_set(error, ERROR_NOT_FOUND, "%s: no such dataset; 'gpuproc info %s' lists them",
                  name->label, name->path);
    string_list_free(&paths);
    return object;
}

/* One that cannot be opened may well be, so it must not be passed over. */
static bool is_numeric_data(hid_t file, const char *path)
{
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    bool numeric = dataset < 0 || (h5_dtype(type) != DTYPE_NONE && !h5_is_dimension_scale(dataset));
    h5_release(type);
    h5_release(dataset);
    return numeric;
}

static bool choose_among(hid_t file, const StringList *paths, ArrayName *name, Error *error)
{
    Text listed = {0};
    int count = 0;
    for (int i = 0; i < paths->count; i++) {
        /* A lone dataset is meant whatever it is, and opening it will say what is wrong. */
        if (paths->count > 1 && !is_numeric_data(file, paths->items[i]))
            continue;
        if (count == 0)
            snprintf(name->dataset, sizeof name->dataset, "%s", paths->items[i]);
        if (count++ < MOST_LISTED)
            text_printf(&listed, "%s%s", count > 1 ? ", " : "", paths->items[i]);
    }
    if (count == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "%s: holds no numeric dataset; 'gpuproc info %s' lists what it has", name->label,
                  name->path);
    else if (count > 1)
        error_set(error, ERROR_USAGE, "%s: holds %d datasets (%s%s); name one, as in %s:%s",
                  name->label, count, text_string(&listed), count > MOST_LISTED ? ", ..." : "",
                  name->path, name->dataset);
    text_free(&listed);
    return count == 1;
}

void h5_find_namesake(hid_t file, char path[PATH_MAX])
{
    char hidden[2 * PATH_MAX];
    const char *last = basename(path);
    int length =
        snprintf(hidden, sizeof hidden, "%.*s_nc4_non_coord_%s", (int)(last - path), path, last);
    if (length < PATH_MAX && H5Lexists(file, hidden, H5P_DEFAULT) > 0)
        memcpy(path, hidden, (size_t)length + 1);
}

bool h5_choose_dataset(hid_t file, ArrayName *name, Error *error)
{
    hid_t object = h5_open_object(file, name, error);
    if (object < 0)
        return false;
    if (h5_is_bare_dimension(object))
        h5_find_namesake(file, name->dataset);
    StringList paths = {0};
    bool chosen = H5Iget_type(object) == H5I_DATASET ||
                  ((h5_find_datasets(object, name->dataset, &paths) ||
                    h5_fail(error, ERROR_DATA, name->label, "list its datasets")) &&
                   choose_among(file, &paths, name, error));
    string_list_free(&paths);
    h5_release(object);
    return chosen;
}
