#include "formats/cf/fill_choice.h"

#include <math.h>

static const Number NOT_A_NUMBER = {.is_float = true, .real = (double)NAN};

/* An output has one mark, fill.value, both for what the job stores and for its _FillValue. */
typedef struct {
    Fill fill;
    bool is_declared; /* in any type and format. Floats in netCDF always declare theirs */
} Choice;

/* That of the input, if the output gets its stored values; or else one that changes nothing. */
static const Packing *copied_packing(const OutputOptions *options, const Metadata *original)
{
    static const Packing NONE = {0};
    return options->copying == COPYING_AS_STORED && original && !original->decoded &&
                   !original->masked
               ? &original->packing
               : &NONE;
}

static bool has_other_marks(const Fill *fill)
{
    for (const Number *old = fill->old.value; old < fill->old.value + fill->old.count; old++)
        if (old->real != fill->value.real && !(isnan(old->real) && isnan(fill->value.real)))
            return true;
    return false;
}

/* For a mark that --attr gives. Readers of netCDF take NaN for a number unless it is the fill
 * value. A part leaves that to the merge, which knows the format. */
static Choice with_new_mark(Choice choice, const OutputOptions *options, bool is_cf)
{
    Fill *fill = &choice.fill;
    fill->spares_floats = options->shard.count > 0 && !has_other_marks(fill);
    fill->is_set = has_other_marks(fill) || fill->spares_floats || (is_cf && !options->links);
    return choice;
}

static Choice choose(const OutputOptions *options, bool is_cf, const Metadata *original)
{
    const Packing *packing = copied_packing(options, original);
    const Marks *marks = &packing->marks;
    if (options->fill_value)
        return (Choice){{true, *options->fill_value, true, .old = *marks}, true};

    /* With decode=no the stored values are to stay, as when a wrong attribute is mended. */
    bool may_replace = original && original->keeps_packing;
    Fill fill = {.old = may_replace ? *marks : (Marks){0}};
    if (packing_find_assigned(&options->attributes, "_FillValue", &fill.value))
        return with_new_mark((Choice){fill, true}, options, is_cf);

    bool is_assigned = packing_find_assigned(&options->attributes, "missing_value", &fill.value);
    if (packing->fill_values > 0) {
        /* What the old missing_value marked goes under the _FillValue, which alone CDO heeds. */
        fill.value = marks->value[0];
        fill.is_set = is_assigned && has_other_marks(&fill);
        return (Choice){fill, true};
    }

    /* Only netCDF knows its default fill value, so a copy must replace that or declare it. */
    bool has_missing_value = is_assigned || packing->missing_values > 0;
    bool is_float = marks->count > 0 && marks->value[0].is_float;
    bool has_replacement = has_missing_value || (is_float && !packing->scales);
    if (packing->has_default_fill && !(may_replace && has_replacement) &&
        !(is_cf && is_float && has_missing_value))
        return (Choice){{.value = marks->value[marks->count - 1]}, true};
    if (is_assigned)
        return with_new_mark((Choice){fill, false}, options, is_cf);

    fill.value = has_missing_value ? marks->value[0] : NOT_A_NUMBER;
    fill.is_set =
        may_replace && !options->links && (packing->has_default_fill || (is_cf && is_float));
    return (Choice){fill, false};
}

Fill fill_choose(const OutputOptions *options, OutputFormat format, const Metadata *original)
{
    Fill fill = choose(options, format_has(format, FOLLOWS_CF), original).fill;
    /* Without attributes, nothing can say that the value is reserved. */
    fill.is_reserved &= format_has(format, HAS_VARIABLES);
    return fill;
}

bool fill_declared(const OutputOptions *options, const Result *result, bool is_cf, Number *value)
{
    Choice choice = choose(options, is_cf, result->original);
    *value = choice.fill.value;
    return (choice.is_declared || (is_cf && dtype_is_float(result->dtype))) &&
           number_cast(value, result->dtype);
}

bool fill_replaces_missing_value(const OutputOptions *options, const Metadata *original)
{
    return copied_packing(options, original)->missing_values > 0 &&
           (options->fill_value ||
            (original->keeps_packing &&
             packing_find_assigned(&options->attributes, "_FillValue", &(Number){0})));
}
