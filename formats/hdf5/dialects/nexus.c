#include "formats/hdf5/dialects/nexus.h"

#include "core/io.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/outline/outline.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 16 }; /* @default may go round in a circle */

/* Blocks are numbered as in data_000001. Fewer digits may well count detectors. */
enum { LEAST_BLOCK_DIGITS = 4, MOST_BLOCK_DIGITS = 18 };

typedef struct {
    H5O_type_t type; /* no other is opened, which for a virtual dataset is slow */
    bool (*suits)(hid_t member);
    Text name; /* of the first that does */
    int count;
} MemberSearch;

static herr_t try_member(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    MemberSearch *search = context;
    hid_t member = h5_object_type(group, name) == search->type ? h5_open_outlined(group, name)
                                                               : H5I_INVALID_HID;
    if (member >= 0 && search->suits(member) && search->count++ == 0)
        text_add(&search->name, name);
    h5_release(member);
    return search->count > 1;
}

/* Adds the name of the group's only member that suits, if it has just one. */
static void add_only_member(hid_t group, H5O_type_t type, bool (*suits)(hid_t member), Text *name)
{
    MemberSearch search = {type, .suits = suits};
    H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, try_member, &search);
    if (search.count == 1)
        text_add(name, text_string(&search.name));
    text_free(&search.name);
}

static bool is_data_group(hid_t group)
{
    return h5_attribute_is(group, "NX_class", "NXdata");
}

static bool leads_to_data(hid_t group)
{
    return is_data_group(group) || h5_attribute_is(group, "NX_class", "NXentry");
}

/* Files from before 2014 mark the dataset instead of its group. */
static bool is_marked_as_signal(hid_t member)
{
    Number rank;
    DType dtype;
    return h5_attribute_numbers(member, "signal", &rank, 1, &dtype) == 1 && rank.real == 1;
}

/* Adds the attribute's text if that names a member, as other files may use the word otherwise. */
static void add_named_member(hid_t group, const char *attribute, bool must_exist, Text *name)
{
    h5_attribute_string(group, attribute, 0, name);
    if (name->length > 0 && must_exist && H5Lexists(group, name->data, H5P_DEFAULT) <= 0)
        text_clear(name);
}

typedef enum { STEP_NONE, STEP_SIGNAL, STEP_DEFAULT, STEP_GUESS } Step;

/* Adds the name of the member that the group leads on to. */
static Step next_step(hid_t group, Text *member)
{
    bool is_data = is_data_group(group);
    add_named_member(group, "signal", !is_data, member);
    if (member->length == 0 && is_data)
        add_only_member(group, H5O_TYPE_DATASET, is_marked_as_signal, member);
    if (member->length > 0)
        return STEP_SIGNAL;
    add_named_member(group, "default", true, member);
    if (member->length > 0)
        return STEP_DEFAULT;
    add_only_member(group, H5O_TYPE_GROUP, leads_to_data, member);
    return member->length > 0 ? STEP_GUESS : STEP_NONE;
}

void nexus_follow(hid_t file, ArrayName *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", name->dataset[0] ? name->dataset : "/");
    bool has_guessed = false;
    Step step = STEP_DEFAULT;
    for (int steps = 0; step > STEP_SIGNAL && steps < MOST_STEPS; steps++) {
        Text member = {0};
        Text next = {0};
        hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
        step = group < 0 ? STEP_NONE : next_step(group, &member);
        h5_release(group);
        h5_add_path(&next, text_string(&member)[0] == '/' ? "" : path, text_string(&member));
        snprintf(path, sizeof path, "%s", text_string(&next));
        text_free(&next);
        text_free(&member);
        /* The only entry or data group counts as the default only if it has a signal. */
        has_guessed |= step == STEP_GUESS;
        if (step == STEP_SIGNAL || (step == STEP_DEFAULT && !has_guessed))
            memcpy(name->dataset, path, sizeof path);
    }
    name->is_signal = step == STEP_SIGNAL;
}

/* Negative unless the signal lies in an NXdata group. */
static hid_t open_data_group(hid_t file, const ArrayName *name)
{
    char path[PATH_MAX];
    hid_t group = name->is_signal && path_beside(path, name->dataset, ".")
                      ? H5Gopen2(file, path, H5P_DEFAULT)
                      : H5I_INVALID_HID;
    if (group < 0 || is_data_group(group))
        return group;
    h5_release(group);
    return H5I_INVALID_HID;
}

/* The attribute is a list of strings, or in older files one string with separators. */
static bool lists(hid_t object, const char *attribute, const char *member)
{
    Text names = {0};
    h5_attribute_json(object, attribute, &names);
    bool found = false;
    for (char *rest = names.data, *word; !found && (word = strsep(&rest, "\"[]:, "));)
        found = strcmp(word, member) == 0;
    text_free(&names);
    return found;
}

/* Whether the group has the member, and does not call it an axis or a further signal. */
static bool has_plain_member(hid_t group, const char *signal, const char *member)
{
    if (H5Lexists(group, member, H5P_DEFAULT) <= 0)
        return false;
    char indices[2 * PATH_MAX];
    snprintf(indices, sizeof indices, "%s_indices", member);
    hid_t dataset = h5_open_outlined(group, signal);
    bool has_role = lists(group, "axes", member) || lists(group, "auxiliary_signals", member) ||
                    H5Aexists(group, indices) > 0 ||
                    (dataset >= 0 && lists(dataset, "axes", member)) ||
                    H5Aexists_by_name(group, member, "axis", H5P_DEFAULT) > 0;
    h5_release(dataset);
    return !has_role;
}

/* The field is called SIGNAL_offset, say, or in older files just offset. */
static bool find_field(hid_t file, const ArrayName *name, const char *field,
                       char path[2 * PATH_MAX])
{
    hid_t group = open_data_group(file, name);
    if (group < 0)
        return false;
    const char *signal = basename(name->dataset);
    int folder = (int)(signal - name->dataset);
    snprintf(path, 2 * PATH_MAX, "%s_%s", name->dataset, field);
    bool found = has_plain_member(group, signal, path + folder);
    if (!found) {
        snprintf(path, 2 * PATH_MAX, "%.*s%s", folder, name->dataset, field);
        found = strcmp(signal, field) != 0 && has_plain_member(group, signal, field);
    }
    h5_release(group);
    return found;
}

bool nexus_is_scaled(hid_t file, const ArrayName *name)
{
    char path[2 * PATH_MAX];
    return find_field(file, name, "scaling_factor", path) || find_field(file, name, "offset", path);
}

static bool read_field(hid_t file, const ArrayName *name, const char *field, double *value,
                       DType *dtype, Error *error)
{
    char path[2 * PATH_MAX];
    if (!find_field(file, name, field, path))
        return true;
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    hid_t space = H5Dget_space(dataset);
    *dtype = dataset < 0 ? DTYPE_NONE : h5_dtype(type);
    bool read = *dtype != DTYPE_NONE && !dtype_is_complex(*dtype) &&
                H5Sget_simple_extent_npoints(space) == 1 &&
                H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, value) >= 0 &&
                isfinite(*value);
    h5_release(space);
    h5_release(type);
    h5_release(dataset);
    return read || fail(error, ERROR_DATA,
                        "%s: %s is not a single number, so it cannot be applied to the signal; "
                        "name %s for the stored values",
                        name->label, path, name->dataset);
}

bool nexus_read_scaling(hid_t file, const ArrayName *name, Packing *packing, Error *error)
{
    if (!nexus_is_scaled(file, name))
        return true;
    if (packing->scales)
        return fail(error, ERROR_DATA,
                    "%s: both NeXus and its own attributes scale the signal; name %s to apply "
                    "only the attributes",
                    name->label, name->dataset);
    DType factor = DTYPE_NONE;
    packing->scales = true;
    packing->scale = 1;
    bool read = read_field(file, name, "scaling_factor", &packing->scale, &factor, error) &&
                read_field(file, name, "offset", &packing->shift, &(DType){DTYPE_NONE}, error);
    packing->scale_dtype = factor != DTYPE_NONE && dtype_is_float(factor) ? factor : DTYPE_NONE;
    return read;
}

/* Where the digits start that end just before `end`. */
static int start_of_digits(const char *text, int end)
{
    while (end > 0 && isdigit((unsigned char)text[end - 1]))
        end--;
    return end;
}

bool nexus_warn_of_blocks(hid_t file, const ArrayName *name, Error *error)
{
    const char *signal = basename(name->dataset);
    int start = start_of_digits(signal, (int)strlen(signal));
    int digits = (int)strlen(signal) - start;
    hid_t group = digits >= LEAST_BLOCK_DIGITS && digits <= MOST_BLOCK_DIGITS
                      ? open_data_group(file, name)
                      : H5I_INVALID_HID;
    if (group < 0)
        return true;
    char next[PATH_MAX + 1];
    snprintf(next, sizeof next, "%.*s%0*lld", start, signal, digits,
             strtoll(signal + start, NULL, 10) + 1);
    bool has_more = has_plain_member(group, signal, next);
    h5_release(group);
    char any_number[MOST_BLOCK_DIGITS + 1] = "";
    memset(any_number, '?', (size_t)digits);
    return !has_more ||
           warnings_add(name->warnings, error,
                        "%s: its signal %s is only one block, and %s is left out; name "
                        "%s:%s for that block, or for all of them '%s:%.*s%s'",
                        name->label, signal, next, name->path, name->dataset, name->path,
                        (int)(signal - name->dataset) + start, name->dataset, any_number);
}

bool nexus_names_axes(hid_t file, const char *path)
{
    char group[PATH_MAX];
    return path_beside(group, path, ".") && H5Aexists_by_name(file, group, "axes", H5P_DEFAULT) > 0;
}

hid_t nexus_open_axis(hid_t file, const char *path, int axis, Text *name)
{
    char own[PATH_MAX];
    hid_t group = path_beside(own, path, ".") ? H5Gopen2(file, own, H5P_DEFAULT) : H5I_INVALID_HID;
    /* Older files have all the names in one string. */
    Text names = {0};
    for (int i = 0; group >= 0 && is_data_group(group) && i <= axis; i++) {
        h5_attribute_string(group, "axes", i, &names);
        text_add(&names, ":");
    }
    char *rest = names.data;
    const char *word = NULL;
    for (int i = 0; i <= axis; i++)
        word = strsep(&rest, ":,");
    hid_t values = word && *word ? H5Dopen2(group, word, H5P_DEFAULT) : H5I_INVALID_HID;
    text_add(name, word ? word : "");
    text_free(&names);
    h5_release(group);
    return values;
}
