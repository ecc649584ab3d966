#include "formats/hdf5/read/lookup.h"

#include "core/io.h"
#include "formats/cf/group_coordinates.h"
#include "formats/cf/references.h"
#include "formats/dataset/choice.h"
#include "formats/hdf5/dialects/matlab.h"
#include "formats/hdf5/dialects/nexus.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/links.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/outline/outline.h"
#include "formats/hdf5/read/contents.h"
#include "formats/hdf5/scales/scales.h"

#include <stdio.h>
#include <string.h>

static void explain_absence(hid_t file, const ArrayName *name, Error *error)
{
    Contents contents = {0};
    htri_t is_link = H5Lexists(file, name->dataset, H5P_DEFAULT);
    hid_t root = H5Gopen2(file, "/", H5P_DEFAULT);
    bool is_listed = is_link <= 0 && h5_list_contents(root, "", &contents);
    h5_release(root);
    if (is_link > 0)
        error_set(error, ERROR_NOT_FOUND, "%s: is a link whose target is missing", name->label);
    else if (is_listed || is_link == 0) /* else a group that cannot be read may well hold it */
        choice_explain_absence(&contents, name, error);
    contents_free(&contents);
}

hid_t h5_open_object(hid_t file, const ArrayName *name, Error *error)
{
    hid_t object = h5_open_outlined(file, name->dataset[0] ? name->dataset : "/");
    if (object >= 0)
        return object;
    h5_fail(error, ERROR_DATA, name->label, "open");
    if (H5Oexists_by_name(file, name->dataset, H5P_DEFAULT) <= 0 &&
        !h5_explain_crossing(file, name->dataset, name->label, error) && error->kind == ERROR_DATA)
        explain_absence(file, name, error);
    return object;
}

/* One that cannot be opened may well be numbers, so it must not be passed over. Sets `bytes` for
 * one that can. The first of numbers stays open in `likeliest`, since opening a virtual one is
 * slow. */
static Fit fit_of(hid_t file, const Content *item, bool is_in_private, double *bytes,
                  hid_t *likeliest)
{
    const char *path = item->paths.items[0];
    if (item->reach == REACH_DANGLING)
        return FIT_DANGLING;
    if (matlab_is_private(path) && !is_in_private)
        return FIT_OTHER;
    hid_t dataset = item->reach == REACH_DATASET ? h5_open_outlined_dataset(file, path) : -1;
    if (dataset < 0)
        return FIT_NUMBERS;
    hid_t type = H5Dget_type(dataset);
    DType dtype = h5_dtype(type);
    Fit fit = dtype == DTYPE_NONE || h5_is_dimension_scale(dataset) || matlab_is_encoded(dataset)
                  ? FIT_OTHER
              : H5Tget_class(type) == H5T_ENUM && dtype != DTYPE_BOOL ? FIT_ENUM
                                                                      : FIT_NUMBERS;
    Shape shape = h5_dataset_shape(dataset);
    *bytes = (double)H5Tget_size(type);
    for (int axis = 0; axis < shape.rank; axis++)
        *bytes *= (double)shape.dim[axis];
    h5_release(type);
    if (fit == FIT_NUMBERS && *likeliest < 0)
        *likeliest = dataset;
    else
        h5_release(dataset);
    return fit;
}

static bool list_companions(hid_t file, hid_t group, const char *group_path,
                            const Contents *contents, StringList *companions)
{
    Text names = {0};
    h5_attribute_string(group, REFERENCE_ATTRIBUTES[REFERENCE_COORDINATES], 0, &names);
    bool listed = cf_add_group_coordinate_paths(&names, group_path, companions);
    text_free(&names);
    for (int i = 0; listed && i < contents->count; i++) {
        const char *path = contents->item[i].paths.items[0];
        hid_t dataset =
            contents->item[i].reach == REACH_DATASET ? h5_open_outlined_dataset(file, path) : -1;
        for (Reference reference = 0; listed && dataset >= 0 && reference < REFERENCES;
             reference++) {
            Text value = {0};
            h5_attribute_string(dataset, REFERENCE_ATTRIBUTES[reference], 0, &value);
            listed = reference_add_paths(reference, &value, path, companions);
            text_free(&value);
        }
        h5_release(dataset);
    }
    return listed;
}

static void list_candidates(hid_t file, const Contents *contents, const StringList *companions,
                            bool is_in_private, hid_t *likeliest, Candidates *by_fit)
{
    for (Fit fit = 0; fit <= FIT_NUMBERS; fit++) {
        text_free(&by_fit[fit].listed);
        by_fit[fit] = (Candidates){0};
    }
    for (int i = 0; i < contents->count; i++) {
        const char *path = contents->item[i].paths.items[0];
        double bytes = 0;
        Fit fit = string_list_has(companions, path)
                      ? FIT_OTHER
                      : fit_of(file, &contents->item[i], is_in_private, &bytes, likeliest);
        candidates_add(&by_fit[fit], path, bytes);
    }
}

static bool choose_only_dataset(hid_t file, hid_t group, ArrayName *name, hid_t *likeliest,
                                Error *error)
{
    Contents contents;
    Candidates by_fit[FIT_NUMBERS + 1] = {0};
    bool chosen = h5_list_contents(group, name->dataset, &contents) ||
                  h5_fail(error, ERROR_DATA, name->label, "list its datasets");
    bool is_in_private = strchr(name->dataset, '#') != NULL;
    StringList companions = {0};
    if (chosen)
        list_candidates(file, &contents, &companions, is_in_private, likeliest, by_fit);
    if (by_fit[FIT_NUMBERS].count > 1)
        chosen = list_companions(file, group, name->dataset, &contents, &companions) ||
                 fail_no_memory(error);
    if (companions.count > 0)
        list_candidates(file, &contents, &companions, is_in_private, likeliest, by_fit);
    string_list_free(&companions);
    chosen = candidates_choose(by_fit, chosen, name, error);
    contents_free(&contents);
    return chosen;
}

void h5_find_namesake(hid_t file, char path[PATH_MAX])
{
    char hidden[2 * PATH_MAX];
    const char *last = basename(path);
    int length = snprintf(hidden, sizeof hidden, "%.*s" H5_NAMESAKE_PREFIX "%s", (int)(last - path),
                          path, last);
    if (length < PATH_MAX && H5Lexists(file, hidden, H5P_DEFAULT) > 0)
        memcpy(path, hidden, (size_t)length + 1);
}

void h5_find_as_typed(hid_t file, char path[PATH_MAX])
{
    Text typed = {0};
    text_add_printable(&typed, path);
    if (strcmp(text_string(&typed), path) != 0 && typed.length < PATH_MAX &&
        H5Lexists(file, path, H5P_DEFAULT) <= 0 &&
        H5Lexists(file, text_string(&typed), H5P_DEFAULT) > 0)
        memcpy(path, text_string(&typed), typed.length + 1);
    text_free(&typed);
}

/* As h5_open_object, for a dataset that the user did not name. */
static hid_t open_found(hid_t file, const ArrayName *name, Error *error)
{
    char label[sizeof error->message];
    ArrayName found = *name;
    snprintf(label, sizeof label, "%.1000s: its %s%.2000s", name->label,
             name->is_signal ? "signal " : "", name->dataset);
    found.label = label;
    return h5_open_object(file, &found, error);
}

/* The datasets of a sparse matrix, say, are numbers that mean nothing alone. */
static bool check_parent(hid_t file, const ArrayName *name, Error *error)
{
    char path[PATH_MAX];
    hid_t parent = path_beside(path, name->dataset, ".") ? H5Gopen2(file, path, H5P_DEFAULT) : -1;
    bool is_plain = parent < 0 || matlab_check_plain(parent, name->label, error);
    h5_release(parent);
    return is_plain;
}

static hid_t keep_if(bool is_wanted, hid_t object)
{
    if (is_wanted)
        return object;
    h5_release(object);
    return H5I_INVALID_HID;
}

static hid_t choose_in_group(hid_t file, ArrayName *name, Error *error)
{
    nexus_follow(file, name);
    hid_t object = open_found(file, name, error);
    if (object < 0 || H5Iget_type(object) == H5I_DATASET)
        return keep_if(object >= 0 && nexus_warn_of_blocks(file, name, error), object);
    hid_t likeliest = H5I_INVALID_HID;
    bool chosen = choose_only_dataset(file, object, name, &likeliest, error);
    h5_release(object);
    name->is_signal = false;
    object = chosen ? open_found(file, name, error) : H5I_INVALID_HID;
    h5_release(likeliest);
    return keep_if(object >= 0 && check_parent(file, name, error), object);
}

hid_t h5_choose_dataset(hid_t file, ArrayName *name, Error *error)
{
    h5_find_as_typed(file, name->dataset);
    hid_t object = h5_open_object(file, name, error);
    if (object >= 0 && h5_is_bare_dimension(object)) {
        h5_release(object);
        h5_find_namesake(file, name->dataset);
        object = h5_open_object(file, name, error);
    }
    if (object < 0 || H5Iget_type(object) == H5I_DATASET)
        return object;
    hid_t chosen = matlab_check_plain(object, name->label, error)
                       ? choose_in_group(file, name, error)
                       : H5I_INVALID_HID;
    h5_release(object);
    return chosen;
}
