#include "formats/cf/coordinate_traits.h"

#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdio.h>

static void read_word(Variable *variable, const char *name, char *word, size_t capacity)
{
    Text value = {0};
    variable_add_string(variable, name, &value);
    snprintf(word, capacity, "%s", text_string(&value));
    text_free(&value);
}

static Units read_units(Variable *variable)
{
    Units units = {.is_single = variable->dtype == DTYPE_FLOAT32};
    read_word(variable, "units", units.name, sizeof units.name);
    read_word(variable, "calendar", units.calendar, sizeof units.calendar);
    return units;
}

void cf_read_meaning(Variable *variable, CoordinateTraits *traits)
{
    traits->units = read_units(variable);
    read_word(variable, "standard_name", traits->standard_name, sizeof traits->standard_name);
    read_word(variable, "axis", traits->axis, sizeof traits->axis);
}

bool cf_same_units(Variable *a, Variable *b)
{
    Units units[] = {read_units(a), read_units(b)};
    if (units[0].name[0] && units[1].name[0])
        return units_compare(&units[0], &units[1], NULL) == UNITS_SAME;
    return variables_agree(a, b, "units") && variables_agree(a, b, "calendar");
}

bool cf_holds_times(Variable *variable, const char *name)
{
    CoordinateTraits traits = {0};
    cf_read_meaning(variable, &traits);
    return coordinates_are_times(&traits, name);
}

bool cf_may_hold_nat(Variable *variable)
{
    if (variable->dtype != DTYPE_INT64)
        return false;
    Units units = read_units(variable);
    return units_are_dates(&units) || units_are_durations(&units);
}

bool cf_is_row_of_dates(Variable *variable)
{
    CoordinateTraits traits = {0};
    if (variable_can_be_coordinates(variable) && !variable->is_text)
        cf_read_meaning(variable, &traits);
    return units_are_dates(&traits.units);
}
