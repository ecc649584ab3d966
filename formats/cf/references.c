#include "formats/cf/references.h"

#include "core/io.h"
#include "formats/cf/group_coordinates.h"
#include "formats/dataset/variable_attributes.h"

#include <string.h>

#define SPACES " \t\n"

const char *const REFERENCE_ATTRIBUTES[REFERENCES] = {
    "coordinates", "grid_mapping",  "cell_measures",    "bounds",
    "climatology", "formula_terms", "other_coordinates"};

void cf_add_reference(Variable *variable, Reference reference, Text *value)
{
    variable_add_string(variable, REFERENCE_ATTRIBUTES[reference], value);
    if (reference == REFERENCE_COORDINATES)
        cf_add_group_coordinates(variable, value);
}

void cf_add_coordinate_names(Variable *variable, Text *names)
{
    variable_add_string(variable, REFERENCE_ATTRIBUTES[REFERENCE_COORDINATES], names);
    text_add(names, " ");
    variable_add_string(variable, REFERENCE_ATTRIBUTES[REFERENCE_OTHERS], names);
    for (int i = 0; variable->stack && i < variable->stack->lifted.count; i++)
        text_printf(names, " %s", variable->stack->lifted.items[i]);
    cf_add_group_coordinates(variable, names);
}

Reference cf_add_bounds_name(Variable *variable, Text *name)
{
    Reference reference =
        variable_has(variable, "bounds") ? REFERENCE_BOUNDS : REFERENCE_CLIMATOLOGY;
    variable_add_string(variable, REFERENCE_ATTRIBUTES[reference], name);
    return reference;
}

bool reference_next_word(Reference reference, char **rest, Word *word)
{
    char *start = *rest ? *rest + strspn(*rest, SPACES) : NULL;
    if (!start || !*start)
        return false;
    bool has_colons = reference == REFERENCE_GRID_MAPPING || reference == REFERENCE_CELL_MEASURES ||
                      reference == REFERENCE_FORMULA_TERMS;
    char *end = start + strcspn(start, has_colons ? SPACES ":" : SPACES);
    bool has_colon = *end == ':';
    *word = (Word){start, has_colon,
                   end > start && (!has_colon || reference == REFERENCE_GRID_MAPPING)};
    *rest = end + (*end != '\0');
    *end = '\0';
    return true;
}

bool reference_add_paths(Reference reference, Text *value, const char *path, StringList *paths)
{
    Word word;
    for (char *rest = value->data; reference_next_word(reference, &rest, &word);) {
        char named[PATH_MAX];
        if (word.is_name && path_beside(named, path, word.text) && strcmp(named, path) != 0 &&
            !string_list_has(paths, named) && !string_list_add(paths, named))
            return false;
    }
    return !value->failed;
}

bool cf_add_companion_paths(Variable *variable, const char *path, StringList *paths)
{
    bool added = true;
    for (Reference reference = 0; added && reference < REFERENCES; reference++) {
        Text value = {0};
        variable_add_string(variable, REFERENCE_ATTRIBUTES[reference], &value);
        added = reference_add_paths(reference, &value, path, paths);
        text_free(&value);
    }
    return added;
}
