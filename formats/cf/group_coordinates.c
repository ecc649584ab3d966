#include "formats/cf/group_coordinates.h"

#include "core/io.h"
#include "formats/cf/characters.h"
#include "formats/cf/companion.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdio.h>
#include <string.h>

/* In CF's files of stations, profiles or tracks, a cf_role marks the variable that names them. */
static void add_identifiers(Variable *group, const Variable *data, Text *value)
{
    Contents contents = {0};
    Error error;
    bool listed = group->dataset->format->list(group, &contents, &error);
    if (!listed && error.kind != ERROR_DATA)
        dataset_note(&error);
    for (int i = 0; listed && i < contents.count; i++) {
        const char *path = contents.item[i].paths.items[0];
        Variable *member = NULL;
        if (paths_are_siblings(path, data->path) &&
            !dataset_find(group->dataset, path, &member, &error) && error.kind != ERROR_DATA)
            dataset_note(&error);
        if (member && variable_has(member, "cf_role"))
            text_printf(value, " %s", basename(path));
        variable_close(member);
    }
    contents_free(&contents);
}

/* The same without opening every variable again, for each file of a pattern. */
static void add_known_identifiers(Variable *data, Text *value)
{
    Text known = {0};
    text_add(&known, data->known_coordinates);
    Word word;
    for (char *rest = known.data; reference_next_word(REFERENCE_COORDINATES, &rest, &word);) {
        Variable *member = variable_open_beside(data, word.text);
        if (member && variable_has(member, "cf_role"))
            text_printf(value, " %s", word.text);
        variable_close(member);
    }
    text_free(&known);
}

static void add_group_attribute(Variable *variable, Text *value)
{
    const char *slash = strrchr(variable->path, '/');
    if (!slash || !slash[1])
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(slash - variable->path), variable->path);
    Variable *group;
    Error error;
    if (!dataset_find(variable->dataset, path, &group, &error) && error.kind != ERROR_DATA)
        dataset_note(&error);
    if (group && group->is_group)
        variable_add_string(group, REFERENCE_ATTRIBUTES[REFERENCE_COORDINATES], value);
    bool has_features = group && group->is_group && variable_has(group, "featureType");
    if (has_features && variable->known_coordinates)
        add_known_identifiers(variable, value);
    else if (has_features)
        add_identifiers(group, variable, value);
    variable_close(group);
}

static bool has_word(const Text *text, const char *word)
{
    const char *all = text_string(text);
    for (const char *found = all; (found = strstr(found, word)); found++)
        if ((found == all || strchr(" \t\n", found[-1])) && strchr(" \t\n", found[strlen(word)]))
            return true;
    return false;
}

/* An output lists its own copies there for xarray's sake, and their variables name them too. */
static bool belongs_to(Variable *data, Variable *coordinate)
{
    if (coordinate->is_coordinates || variable_is_companion(coordinate))
        return false;
    int axes = coordinate->shape.rank;
    axes -= axes > 0 && characters_width(coordinate) > 0;
    for (int axis = 0; axis < axes; axis++)
        if (cf_find_axis(data, coordinate, axis) == NO_PLACE)
            return false;
    return true;
}

void cf_add_group_coordinates(Variable *variable, Text *names)
{
    Text value = {0};
    if (!variable->is_coordinates && !variable->skips_group)
        add_group_attribute(variable, &value);
    char *rest = value.data && !has_word(&value, basename(variable->path)) ? value.data : NULL;
    for (Word word; reference_next_word(REFERENCE_COORDINATES, &rest, &word);) {
        Variable *coordinate =
            has_word(names, word.text) ? NULL : variable_open_beside(variable, word.text);
        if (coordinate && belongs_to(variable, coordinate))
            text_printf(names, " %s", word.text);
        variable_close(coordinate);
    }
    text_free(&value);
}

bool cf_add_group_coordinate_paths(Text *value, const char *path, StringList *paths)
{
    char inside[PATH_MAX + 1];
    dataset_tidy_path(inside, path);
    size_t length = strlen(inside);
    if (length > 1 && length < PATH_MAX)
        memcpy(inside + length, "/", 2);
    return reference_add_paths(REFERENCE_COORDINATES, value, inside, paths);
}

bool cf_list_group_coordinates(Variable *group, const char *path, StringList *paths)
{
    Text value = {0};
    variable_add_string(group, REFERENCE_ATTRIBUTES[REFERENCE_COORDINATES], &value);
    bool listed = cf_add_group_coordinate_paths(&value, path, paths);
    text_free(&value);
    return listed;
}
