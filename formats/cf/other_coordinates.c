#include "formats/cf/other_coordinates.h"

#include "core/io.h"
#include "formats/cf/companion.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <string.h>
#include <strings.h>

typedef enum {
    ACCEPTED,
    LEVEL,
    PRESSURE,
    LATITUDE,
    LONGITUDE,
    OTHER_SCALAR,
    HIDDEN, /* along time, or one text of characters: CDO would take it for data */
    KINDS
} Kind;

static Kind kind_as_scalar(Variable *coordinate)
{
    CoordinateTraits traits = {0};
    cf_read_meaning(coordinate, &traits);
    if (strcasecmp(traits.axis, "Z") == 0 || variable_has(coordinate, "positive"))
        return LEVEL;
    if (units_are_latitudes(&traits.units) || strcmp(traits.standard_name, "latitude") == 0)
        return LATITUDE;
    if (units_are_longitudes(&traits.units) || strcmp(traits.standard_name, "longitude") == 0)
        return LONGITUDE;
    UnitsRelation relation = units_compare(&traits.units, &(Units){.name = "Pa"}, NULL);
    return traits.units.name[0] && (relation == UNITS_SAME || relation == UNITS_CONVERTIBLE)
               ? PRESSURE
               : OTHER_SCALAR;
}

static bool is_time_axis(Variable *output, int axis)
{
    VariableAxis found;
    variable_axis(output, axis, NULL, &found);
    bool is_time = found.unlimited || (found.coordinates && cf_holds_times(found.coordinates, ""));
    variable_close(found.coordinates);
    return is_time;
}

static bool has_own_dates(Variable *output, int axis)
{
    VariableAxis found;
    variable_axis(output, axis, NULL, &found);
    bool has = cf_is_row_of_dates(found.coordinates);
    variable_close(found.coordinates);
    return has;
}

static Kind kind_of(Variable *output, Variable *coordinate)
{
    if (!coordinate || coordinate->is_coordinates)
        return ACCEPTED;
    Kind kind = kind_as_scalar(coordinate);
    if (coordinate->shape.rank == 0)
        return kind;
    int axis = cf_find_axis(output, coordinate, 0);
    if (axis == NO_PLACE && coordinate->is_text && variable_is_companion(coordinate))
        return HIDDEN;
    if (kind != OTHER_SCALAR || axis == NO_PLACE || !is_time_axis(output, axis) ||
        !variable_is_companion(coordinate))
        return ACCEPTED;
    /* The only dates of the steps stay where CF has them, or ncks -v would leave them behind. */
    return cf_is_row_of_dates(coordinate) && !has_own_dates(output, axis) ? ACCEPTED : HIDDEN;
}

bool cf_hide_from_cdo(Variable *variable)
{
    return variable_set_string(variable, "cdi", "ignore");
}

bool cf_reveal(Variable *copy)
{
    return !variable_says(copy, "cdi", "ignore") || variable_set_attribute(copy, "cdi", NULL);
}

static bool add_words(Variable *variable, Reference reference, StringList *words)
{
    Text value = {0};
    variable_add_string(variable, REFERENCE_ATTRIBUTES[reference], &value);
    bool added = !value.failed;
    Word word;
    for (char *rest = value.data; added && reference_next_word(reference, &rest, &word);)
        added = string_list_has(words, word.text) || string_list_add(words, word.text);
    text_free(&value);
    return added;
}

static void append(Text *list, const char *word)
{
    text_printf(list, "%s%s", list->length ? " " : "", word);
}

static bool set_list(Variable *variable, Reference reference, const Text *list)
{
    const char *name = REFERENCE_ATTRIBUTES[reference];
    return !list->failed && (list->length > 0 ? variable_set_string(variable, name, list->data)
                                              : variable_set_attribute(variable, name, NULL));
}

/* CDO takes a third axis beside time for the levels. */
static bool has_levels(Variable *output)
{
    int others = 0;
    for (int axis = 0; axis < output->shape.rank; axis++)
        others += !is_time_axis(output, axis);
    return others > 2;
}

/* CDO cannot describe a point that has a grid mapping. */
static bool set_mapping_apart(Variable *output, Text *apart)
{
    StringList names = {0};
    bool done = add_words(output, REFERENCE_GRID_MAPPING, &names);
    if (done && names.count == 1) {
        append(apart, names.items[0]);
        done = set_list(output, REFERENCE_GRID_MAPPING, &(Text){0});
    }
    string_list_free(&names);
    return done;
}

static bool divide_coordinates(Variable *output)
{
    StringList names = {0};
    bool done = add_words(output, REFERENCE_COORDINATES, &names);
    bool has[KINDS] = {false};
    for (int i = 0; i < names.count; i++) {
        Variable *coordinate = variable_open_beside(output, names.items[i]);
        Kind kind = kind_of(output, coordinate);
        has[kind] = true;
        /* For CF the units say so, but not for CDO. */
        done = done && (kind != PRESSURE || variable_set_string(coordinate, "positive", "down")) &&
               (kind != HIDDEN || cf_hide_from_cdo(coordinate));
        variable_close(coordinate);
    }
    bool is_point = has[LATITUDE] && has[LONGITUDE];
    bool takes_level = (has[LEVEL] || has[PRESSURE]) && !has_levels(output);
    const bool stays[KINDS] = {[ACCEPTED] = true,
                               [LEVEL] = takes_level,
                               [PRESSURE] = takes_level,
                               [LATITUDE] = is_point,
                               [LONGITUDE] = is_point};
    Text kept = {0};
    Text apart = {0};
    for (int i = 0; i < names.count; i++) {
        Variable *coordinate = variable_open_beside(output, names.items[i]);
        append(stays[kind_of(output, coordinate)] ? &kept : &apart, names.items[i]);
        variable_close(coordinate);
    }
    done = done && (!is_point || set_mapping_apart(output, &apart)) && !apart.failed &&
           (apart.length == 0 || (set_list(output, REFERENCE_COORDINATES, &kept) &&
                                  set_list(output, REFERENCE_OTHERS, &apart)));
    text_free(&kept);
    text_free(&apart);
    string_list_free(&names);
    return done;
}

/* The names of those that are gone must go too, or xarray would take a later result for one. */
static bool list_in_file(Variable *root, Variable *output)
{
    StringList names = {0};
    bool done = add_words(root, REFERENCE_COORDINATES, &names) &&
                add_words(output, REFERENCE_OTHERS, &names);
    Text list = {0};
    for (int i = 0; i < names.count; i++) {
        Variable *coordinate = variable_open_beside(output, names.items[i]);
        if (coordinate && !coordinate->is_coordinates)
            append(&list, names.items[i]);
        variable_close(coordinate);
    }
    done = done && (names.count == 0 || set_list(root, REFERENCE_COORDINATES, &list));
    text_free(&list);
    string_list_free(&names);
    return done;
}

bool cf_set_others_apart(Variable *output, Error *error)
{
    Variable *root;
    bool done = dataset_find(output->dataset, "/", &root, error) &&
                ((divide_coordinates(output) && list_in_file(root, output)) ||
                 variable_explain(output, error, ERROR_IO, output->dataset->label, "write"));
    variable_close(root);
    return done;
}

static bool strike_word(Variable *variable, Reference reference, const char *word)
{
    StringList names = {0};
    Text list = {0};
    bool done = add_words(variable, reference, &names);
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], word) != 0)
            append(&list, names.items[i]);
    done = done && (!string_list_has(&names, word) || set_list(variable, reference, &list));
    text_free(&list);
    string_list_free(&names);
    return done;
}

bool cf_disown(Variable *variable, const char *name, Error *error)
{
    return (strike_word(variable, REFERENCE_COORDINATES, name) &&
            strike_word(variable, REFERENCE_OTHERS, name)) ||
           variable_explain(variable, error, ERROR_IO, variable->dataset->label, "write");
}

bool cf_disown_scalar(Dataset *dataset, const char *path, StringList *unused, Error *error)
{
    Contents contents = {0};
    StringList own = {0};
    StringList needed = {0};
    Variable *root;
    bool done = dataset_find(dataset, "/", &root, error) &&
                dataset->format->list(root, &contents, error) &&
                (strchr(path + 1, '/') || cf_disown(root, path + 1, error));
    for (int i = 0; done && i < contents.count; i++) {
        const char *other = contents.item[i].paths.items[0];
        Variable *variable = NULL;
        if (contents.item[i].reach == REACH_DATASET && paths_are_siblings(other, path))
            done = dataset_find(dataset, other, &variable, error);
        if (variable)
            done = cf_disown(variable, basename(path), error) &&
                   (cf_add_companion_paths(variable, other,
                                           strcmp(other, path) == 0 ? &own : &needed) ||
                    fail_no_memory(error));
        variable_close(variable);
    }
    for (int i = 0; done && i < own.count; i++)
        done = string_list_has(&needed, own.items[i]) || string_list_add(unused, own.items[i]) ||
               fail_no_memory(error);
    string_list_free(&needed);
    string_list_free(&own);
    contents_free(&contents);
    variable_close(root);
    return done;
}
