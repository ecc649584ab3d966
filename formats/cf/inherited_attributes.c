#include "formats/cf/inherited_attributes.h"

#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/other_coordinates.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/dataset/verbatim.h"

#include <fnmatch.h>
#include <string.h>

/* Lists of names end with NULL. These describe the object's place in its own file. */
static const char *const STRUCTURE[] = {"CLASS",       "NAME",   "_NCProperties",
                                        "_nc3_strict", "target", NULL};

/* These speak of the stored values. */
static const char *const PACKING[] = {"scale_factor",  "add_offset",  "_Unsigned", "_FillValue",
                                      "missing_value", "valid_range", "valid_min", "valid_max",
                                      "dtype",         NULL};
static const char *const VALID[] = {"valid_range", "valid_min", "valid_max", NULL};
static const char *const UNITS[] = {"units", NULL};

/* These speak of all the values. */
static const char *const EXTREMES[] = {
    "actual_range", "actual_min", "actual_max", "data_min", "data_max", "IMAGE_MINMAXRANGE", NULL};

/* These name other variables, which output_companions.h copies where it can. */
static const char *const REFERRING[] = {"ancillary_variables", "bounds",       "cell_measures",
                                        "climatology",         "coordinates",  "edges",
                                        "formula_terms",       "grid_mapping", NULL};

/* These say what quantity the values are of. The first two go together. */
static const char *const QUANTITY[] = {"units", "calendar", "standard_name", "long_name", NULL};

bool cf_name_matches(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

void cf_strike(StringList *names, const char *const *patterns)
{
    for (int i = 0; i < names->count; i++)
        if (cf_name_matches(names->items[i], patterns))
            names->items[i][0] = '\0';
}

bool cf_list_inheritable(Variable *variable, StringList *names, Error *error)
{
    if (!variable_list_attributes(variable, true, names, error))
        return false;
    cf_strike(names, STRUCTURE);
    for (char **name = names->items; names->count > 0 && name < names->items + names->count; name++)
        if (attribute_is_bookkeeping(*name) || strncmp(*name, "MATLAB_", strlen("MATLAB_")) == 0)
            **name = '\0';
    return true;
}

static bool copy_listed(Variable *to, Variable *from, const StringList *names)
{
    /* xarray would decode them a second time. */
    bool becomes_strings =
        from->label_width > 0 || (to->is_text && verbatim_kind(from) == VERBATIM_CHARACTERS &&
                                  verbatim_kind(to) != VERBATIM_CHARACTERS);
    for (int i = 0; i < names->count; i++)
        if (names->items[i][0] && !(becomes_strings && strcmp(names->items[i], "_Encoding") == 0) &&
            !variable_copy_attribute(to, from, names->items[i]))
            return false;
    return true;
}

bool cf_read_fill_value(Variable *variable, DType dtype, Number *fill)
{
    DType written_as;
    return dtype != DTYPE_NONE &&
           variable_numbers(variable, "_FillValue", fill, 1, &written_as) == 1 &&
           packing_cast_mark(fill, written_as, dtype);
}

/* netCDF takes only a _FillValue of the variable's own type. */
static bool retype_fill_value(Variable *variable)
{
    Number fill;
    if (cf_read_fill_value(variable, variable->dtype, &fill))
        return variable_set_number(variable, "_FillValue", fill, variable->dtype);
    return variable->dtype == DTYPE_NONE || variable_set_attribute(variable, "_FillValue", NULL);
}

bool cf_inherit_coordinate_attributes(Variable *copy, Variable *original, const Metadata *metadata,
                                      Error *error)
{
    StringList names = {0};
    bool copied = cf_list_inheritable(original, &names, error);
    cf_strike(&names, REFERRING);
    if (metadata->sliced || metadata->files.count > 1 ||
        shape_elements(&copy->shape) != shape_elements(&original->shape))
        cf_strike(&names, EXTREMES);
    /* The first file's range would make the others' coordinates missing. */
    const Dimension *joined = metadata_joined_dimension(metadata);
    if (joined && shape_equal(&copy->shape, &(Shape){1, {joined->taken.count}}))
        cf_strike(&names, VALID);
    copied = copied && ((copy_listed(copy, original, &names) && cf_reveal(copy) &&
                         (!copy->dataset->is_cf || retype_fill_value(copy))) ||
                        variable_explain(copy, error, ERROR_DATA, original->dataset->label,
                                         "copy the attributes of its coordinates"));
    string_list_free(&names);
    return copied;
}

bool cf_list_lasting_attributes(Variable *variable, StringList *names, Error *error)
{
    bool listed = cf_list_inheritable(variable, names, error);
    cf_strike(names, REFERRING);
    cf_strike(names, EXTREMES);
    cf_strike(names, PACKING);
    return listed;
}

bool cf_inherit_meaning(Variable *made, Variable *original, Error *error)
{
    StringList names = {0};
    bool copied = cf_list_lasting_attributes(original, &names, error);
    copied = copied &&
             ((copy_listed(made, original, &names) && cf_reveal(made)) || fail_no_memory(error));
    string_list_free(&names);
    return copied;
}

static void strike_differing(StringList *names, Variable *first, Variable *other)
{
    for (int i = 0; i < names->count; i++)
        if (names->items[i][0] && !variables_agree(first, other, names->items[i]) &&
            !(cf_name_matches(names->items[i], UNITS) && cf_same_units(first, other)))
            names->items[i][0] = '\0';
}

/* Strikes what is not true of the output's values. `first` is the variable of the first file. */
static bool strike_stale(StringList *names, Variable *first, const Metadata *metadata,
                         bool converts, Error *error)
{
    bool keeps_packing = !converts && !metadata->decoded && !metadata->masked;
    bool scaled = cf_is_packed(first);
    for (int file = 1; file < metadata->files.count; file++) {
        Variable *other = variable_revisit(metadata, file, error);
        if (!other)
            return false;
        strike_differing(names, first, other);
        for (const char *const *name = PACKING; keeps_packing && *name; name++)
            keeps_packing = variables_agree(first, other, *name);
        scaled |= cf_is_packed(other);
        if (!variable_leave(other, true, "read its attributes", error))
            return false;
    }
    if (!keeps_packing)
        cf_strike(names, PACKING);
    if (!keeps_packing && scaled && !metadata->decoded)
        cf_strike(names, UNITS);
    if (!keeps_packing || metadata->sliced || metadata->files.count > 1)
        cf_strike(names, EXTREMES);
    return true;
}

static bool has_variable(Variable *output, const char *name)
{
    Variable *found = variable_open_beside(output, name);
    variable_close(found);
    return found != NULL;
}

/* Strikes the attributes that name a variable which the output's file lacks. */
static void strike_dangling(StringList *names, Variable *variable, Variable *output)
{
    for (int i = 0; i < names->count; i++) {
        Text value = {0};
        if (cf_name_matches(names->items[i], REFERRING))
            variable_add_string(variable, names->items[i], &value);
        /* A word that ends in a colon is a role, as in "area: cell_area". */
        for (char *rest = value.data, *word; (word = strsep(&rest, " "));)
            if (*word && word[strlen(word) - 1] != ':' && !has_variable(output, word))
                names->items[i][0] = '\0';
        text_free(&value);
    }
}

static bool inherit(Variable *output, const Metadata *metadata, bool converts, Error *error)
{
    Variable *first = variable_revisit(metadata, 0, error);
    if (!first)
        return false;
    StringList names = {0};
    bool done = cf_list_inheritable(first, &names, error) &&
                strike_stale(&names, first, metadata, converts, error);
    /* These are listed anew among the coordinates. */
    cf_strike(&names, (const char *const[]){REFERENCE_ATTRIBUTES[REFERENCE_OTHERS], NULL});
    if (done)
        strike_dangling(&names, first, output);
    done = done && (copy_listed(output, first, &names) ||
                    variable_explain(output, error, ERROR_DATA, metadata->files.items[0],
                                     "copy its attributes"));
    string_list_free(&names);
    return variable_leave(first, done, "copy its attributes", error);
}

/* Strikes what another input does not say too. */
static bool strike_unshared(StringList *names, Variable *first, const Metadata *input, Error *error)
{
    Variable *other = variable_revisit(input, 0, error);
    if (!other)
        return false;
    strike_differing(names, first, other);
    bool done = strike_stale(names, other, input, true, error);
    return variable_leave(other, done, "read its attributes", error);
}

/* Copies what the inputs say of their quantity, as far as that is still true, and adds their
 * cell_methods to `methods` if those are. */
static bool inherit_quantity(Variable *output, const Provenance *provenance, Text *methods,
                             Error *error)
{
    static const int KEPT[] = {[KEEPS_NOTHING] = 0, [KEEPS_UNITS] = 2, [KEEPS_QUANTITY] = 4};
    const Metadata *input = provenance->input[0];
    Variable *first = variable_revisit(input, 0, error);
    if (!first)
        return false;
    StringList names = {0};
    bool done = string_list_add(
        &names,
        provenance->continues_methods && variable_has(first, "cell_methods") ? "cell_methods" : "");
    bool says_any = done && names.items[0][0];
    for (int i = 0; done && i < KEPT[provenance->keeps]; i++) {
        bool has = variable_has(first, QUANTITY[i]);
        done = !has || string_list_add(&names, QUANTITY[i]);
        says_any |= has;
    }
    done = (done || fail_no_memory(error)) &&
           (!says_any || strike_stale(&names, first, input, true, error));
    for (int i = 1; done && says_any && i < provenance->like; i++)
        done = strike_unshared(&names, first, provenance->input[i], error);
    if (done && names.items[0][0])
        variable_add_string(first, "cell_methods", methods);
    done = done && (copy_listed(output, first, &names) ||
                    variable_explain(output, error, ERROR_DATA, input->files.items[0],
                                     "copy its attributes"));
    string_list_free(&names);
    return variable_leave(first, done, "copy its attributes", error);
}

static bool describe_quantity(Variable *output, const Provenance *provenance, Error *error)
{
    Text methods = {0};
    bool done = provenance->like == 0 || (!provenance->keeps && !provenance->continues_methods) ||
                inherit_quantity(output, provenance, &methods, error);
    if (done && provenance->methods) {
        text_printf(&methods, "%s%s", methods.length ? " " : "", provenance->methods);
        done = (!methods.failed && variable_set_string(output, "cell_methods", methods.data)) ||
               variable_explain(output, error, ERROR_IO, output->dataset->label, "write");
    }
    text_free(&methods);
    return done;
}

bool cf_inherit_attributes(Variable *output, Copying copying, const Result *result, Error *error)
{
    const Metadata *original = copying == NOT_COPYING ? NULL : result->original;
    if (!original)
        return describe_quantity(output, &result->provenance, error);
    return original->files.count == 0 ||
           inherit(output, original, copying == COPYING_VALUES, error);
}

bool cf_is_packing_attribute(const char *name)
{
    return cf_name_matches(name, PACKING);
}
