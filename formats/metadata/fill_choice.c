#include "formats/metadata/fill_choice.h"

#include <math.h>
#include <string.h>

static const Number NOT_A_NUMBER = {.is_float = true, .real = (double)NAN};

/* The number that the last --attr of this name gives. */
static bool find_attribute(const OutputOptions *options, const char *name, Number *value)
{
    for (int i = options->attributes.count - 1; i >= 0; i--) {
        const char *assignment = options->attributes.items[i];
        if (strncmp(assignment, name, strlen(name)) == 0 && assignment[strlen(name)] == '=')
            return number_parse(assignment + strlen(name) + 1, value);
    }
    return false;
}

/* That of the input, if the output gets its stored values; or else one that changes nothing. */
static const Packing *copied_packing(const OutputOptions *options, const Metadata *original)
{
    static const Packing NONE = {0};
    return options->copying == COPYING_AS_STORED && original && !original->decoded &&
                   !original->masked
               ? &original->packing
               : &NONE;
}

/* Only netCDF knows its default fill value, so a copy needs another mark or must state that one.
 * This gives the other mark, if there is one to be had. */
static bool replaces_default(const Metadata *original, const Packing *packing, Number *mark)
{
    bool is_plain_float = packing->marks.value[0].is_float && !packing->scales;
    *mark = packing->missing_values > 0 ? packing->marks.value[0] : NOT_A_NUMBER;
    return packing->has_default_fill && original->keeps_packing &&
           (packing->missing_values > 0 || is_plain_float);
}

bool fill_replaces_missing_value(const OutputOptions *options, const Metadata *original)
{
    Number value;
    return options->fill_value ||
           (original && original->keeps_packing && find_attribute(options, "_FillValue", &value));
}

static bool has_other_marks(const Fill *fill)
{
    for (const Number *old = fill->old.value; old < fill->old.value + fill->old.count; old++)
        if (old->real != fill->value.real && !(isnan(old->real) && isnan(fill->value.real)))
            return true;
    return false;
}

Fill fill_choose(const OutputOptions *options, OutputFormat format, const Metadata *original)
{
    const Packing *packing = copied_packing(options, original);
    if (options->fill_value)
        return (Fill){true, *options->fill_value, format_is_hdf5(format), packing->marks};
    /* With decode=no the stored values are to stay, as when a wrong attribute is mended. */
    Fill fill = {.old = original && original->keeps_packing ? packing->marks : (Marks){0}};
    /* Readers of netCDF take NaN for a number if it is not the fill value. Parts may become that.
     */
    bool is_netcdf = format == FORMAT_NETCDF || options->shard.count > 0;
    bool has_marks = fill.old.count > 0;
    if (find_attribute(options, "_FillValue", &fill.value)) {
        fill.is_set = has_other_marks(&fill) || (is_netcdf && !options->links);
    } else if (has_marks && packing->missing_values > 0 &&
               find_attribute(options, "missing_value", &fill.value)) {
        fill.is_set = true;
        fill.old.count -= packing->fill_values;
        memmove(fill.old.value, fill.old.value + packing->fill_values,
                (size_t)fill.old.count * sizeof(Number));
    } else if (has_marks && packing->fill_values == 0 && !options->links) {
        fill.is_set =
            replaces_default(original, packing, &fill.value) ||
            (format == FORMAT_NETCDF && packing->missing_values > 0 && fill.value.is_float);
    }
    return fill;
}

bool fill_declared(const OutputOptions *options, const Result *result, bool is_netcdf,
                   Number *value)
{
    const Packing *packing = copied_packing(options, result->original);
    bool needs_one = is_netcdf && dtype_is_float(result->dtype);
    if (options->fill_value)
        *value = *options->fill_value;
    else if (find_attribute(options, "_FillValue", value))
        return number_cast(value, result->dtype);
    else if (needs_one && packing->fill_values == 0 &&
             find_attribute(options, "missing_value", value) && packing->missing_values > 0)
        return number_cast(value, result->dtype);
    else if (packing->fill_values > 0 || (needs_one && packing->missing_values > 0))
        *value = packing->marks.value[0];
    else if (packing->has_default_fill && !replaces_default(result->original, packing, value))
        *value = packing->marks.value[packing->marks.count - 1];
    else if (needs_one)
        *value = NOT_A_NUMBER;
    else
        return false;
    return number_cast(value, result->dtype);
}
