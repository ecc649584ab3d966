#include "formats/cf/coordinate_traits.h"

#include "formats/hdf5/library/attributes.h"

#include <stdio.h>

static void read_word(hid_t dataset, const char *name, char *word, size_t capacity)
{
    Text value = {0};
    h5_attribute_string(dataset, name, 0, &value);
    snprintf(word, capacity, "%s", text_string(&value));
    text_free(&value);
}

static Units read_units(hid_t dataset)
{
    Units units;
    read_word(dataset, "units", units.name, sizeof units.name);
    read_word(dataset, "calendar", units.calendar, sizeof units.calendar);
    return units;
}

void h5_read_meaning(hid_t dataset, CoordinateTraits *traits)
{
    traits->units = read_units(dataset);
    read_word(dataset, "standard_name", traits->standard_name, sizeof traits->standard_name);
    read_word(dataset, "axis", traits->axis, sizeof traits->axis);
}

static double read_factor(hid_t dataset, const char *name, double otherwise)
{
    Number number;
    DType dtype;
    return h5_attribute_numbers(dataset, name, &number, 1, &dtype) == 1 ? number.real : otherwise;
}

Conversion h5_read_unpacking(hid_t dataset)
{
    return (Conversion){read_factor(dataset, "scale_factor", 1),
                        read_factor(dataset, "add_offset", 0)};
}

bool h5_same_units(hid_t a, hid_t b)
{
    Units units[] = {read_units(a), read_units(b)};
    if (units[0].name[0] && units[1].name[0])
        return units_compare(&units[0], &units[1], NULL) == UNITS_SAME;
    return h5_same_attribute(a, b, "units") && h5_same_attribute(a, b, "calendar");
}

bool h5_holds_times(hid_t dataset, const char *name)
{
    CoordinateTraits traits = {0};
    h5_read_meaning(dataset, &traits);
    return coordinates_are_times(&traits, name);
}
