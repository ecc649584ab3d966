#include "formats/cf/conventions.h"

#include "core/sizes.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Variable *variable;
    const Source *source;
    Packing *packing;
    DType dtype; /* with the sign that _Unsigned asks for */
    Error *error;
} Reading;

static bool fail_attribute(const Source *source, const char *name, Error *error)
{
    return fail(error, ERROR_DATA,
                "%s: cannot make sense of its %s; add the item decode=no to use the stored values",
                source->label, name);
}

static bool read_factor(const Reading *self, const char *name, double *factor, DType *dtype)
{
    Number number;
    int count = variable_numbers(self->variable, name, &number, 1, dtype);
    if (count < 0 || (count > 0 && !isfinite(number.real)))
        return fail_attribute(self->source, name, self->error);
    self->packing->scales |= count > 0;
    *factor = count > 0 ? number.real : *factor;
    return true;
}

/* Sets `kept` to how many of the attribute's values the stored type can hold. */
static bool read_marks(const Reading *self, const char *name, int *kept)
{
    Marks *marks = &self->packing->marks;
    DType stored = self->source->dtype == DTYPE_BOOL ? DTYPE_UINT8 : self->source->dtype;
    Number given[MOST_MARKS];
    DType written_as;
    int count =
        variable_numbers(self->variable, name, given, MOST_MARKS - marks->count, &written_as);
    /* Under _Unsigned, a mark of any type may be meant in either sign. */
    written_as = self->dtype != self->source->dtype ? self->dtype : written_as;
    for (int i = 0; i < count; i++) {
        self->packing->masks |= !isnan(given[i].real);
        if (packing_cast_mark(&given[i], written_as, stored)) {
            marks->value[marks->count++] = given[i];
            ++*kept;
        }
    }
    return count >= 0 || fail_attribute(self->source, name, self->error);
}

/* By netCDF's conventions a byte has no value to spare. */
static bool uses_default_fill(Variable *variable, DType dtype, Number *fill)
{
    const DatasetFormat *format = variable->dataset->format;
    return format->uses_default_fill && dtype_size(dtype) > 1 && netcdf_default_fill(dtype, fill) &&
           format->uses_default_fill(variable, *fill);
}

/* Any integer may be a real value, unless it is packed. Under _Unsigned the default lies in the
 * middle of the range. */
static void add_default_fill(const Reading *self)
{
    Packing *packing = self->packing;
    DType stored = self->source->dtype;
    bool may_apply = (dtype_is_float(stored) || packing->scales) && self->dtype == stored &&
                     !variable_has(self->variable, "_FillValue");
    Number fill;
    packing->has_default_fill =
        self->variable->is_padded ? packing->fill_values == 0 && netcdf_default_fill(stored, &fill)
                                  : may_apply && uses_default_fill(self->variable, stored, &fill);
    if (packing->has_default_fill)
        packing->marks.value[packing->marks.count++] = fill;
    packing->masks |= packing->has_default_fill;
}

bool cf_read_sign(Variable *variable, DType *dtype)
{
    Text text = {0};
    if (dtype_with_other_sign(*dtype) != DTYPE_NONE)
        variable_add_json(variable, "_Unsigned", &text);
    const char *word = text_string(&text) + (text_string(&text)[0] == '"');
    bool is_unsigned = strncasecmp(word, "true", 4) == 0;
    bool is_stated = is_unsigned || strncasecmp(word, "false", 5) == 0;
    bool understood = is_stated || text.length == 0;
    if (is_stated)
        *dtype = dtype_from_kind(is_unsigned ? 'u' : 'i', dtype_size(*dtype));
    text_free(&text);
    return understood;
}

static bool check_not_packed(Variable *variable, const Source *source, Error *error)
{
    static const char *const NAMES[] = {"scale_factor", "add_offset", "_FillValue",
                                        "missing_value"};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (variable_has(variable, NAMES[i]))
            return fail(error, ERROR_DATA,
                        "%s: its %s cannot be applied to complex numbers; add the item decode=no "
                        "to use the stored values",
                        source->label, NAMES[i]);
    return true;
}

/* An attribute that lies behind a damaged one would pass for absent. */
static bool check_searchable(Variable *variable, const Source *source, Error *error)
{
    static const char *const NAMES[] = {"scale_factor", "add_offset", "_FillValue", "missing_value",
                                        "_Unsigned"};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (variable_attribute(variable, NAMES[i], NULL) < 0)
            return variable_explain(variable, error, ERROR_DATA, source->label,
                                    "read its attributes (the item decode=no does without them)");
    return true;
}

bool cf_read_packing(Variable *variable, const Source *source, Packing *packing, DType *dtype,
                     Error *error)
{
    *packing = (Packing){.scale = 1};
    *dtype = source->dtype;
    if (!check_searchable(variable, source, error))
        return false;
    if (dtype_is_complex(source->dtype))
        return check_not_packed(variable, source, error);
    Reading reading = {variable, source, packing, source->dtype, error};
    DType scale_dtype;
    bool understood = read_factor(&reading, "scale_factor", &packing->scale, &scale_dtype);
    understood &= read_factor(&reading, "add_offset", &packing->offset, &(DType){DTYPE_NONE});
    understood &=
        cf_read_sign(variable, &reading.dtype) || fail_attribute(source, "_Unsigned", error);
    understood &= read_marks(&reading, "_FillValue", &packing->fill_values);
    understood &= read_marks(&reading, "missing_value", &packing->missing_values);
    packing->scale_dtype =
        scale_dtype != DTYPE_NONE && dtype_is_float(scale_dtype) ? scale_dtype : DTYPE_NONE;
    add_default_fill(&reading);
    packing->may_hold_nat = reading.dtype == DTYPE_INT64 && cf_may_hold_nat(variable);
    *dtype = reading.dtype;
    return understood;
}

/* Narrows the range by an attribute of `count` bounds, of which the first is the lower one unless
 * it `is_upper`. */
static bool read_bounds(Variable *variable, Source *source, const char *name, int count,
                        bool is_upper, Error *error)
{
    Packing *packing = &source->packing;
    Number bound[2];
    DType written_as;
    int found = variable_numbers(variable, name, bound, count, &written_as);
    if (found == 0)
        return true;
    if (found != count || dtype_is_complex(source->dtype))
        return fail(error, ERROR_DATA, "%s: cannot make sense of its %s; drop valid=yes",
                    source->label, name);
    packing->has_range = packing->masks = true;
    /* CF wants the stored type, but many files bound packed integers by floats in real units. */
    packing->range_is_unpacked = packing->scales && !dtype_is_float(source->dtype) &&
                                 written_as != DTYPE_NONE && dtype_is_float(written_as);
    DType bounded =
        packing->range_is_unpacked ? packing_dtype(packing, source->dtype) : source->dtype;
    for (int i = 0; i < count; i++) {
        packing_cast_mark(&bound[i], variable_has(variable, "_Unsigned") ? written_as : DTYPE_NONE,
                          bounded);
        if (is_upper || i > 0)
            packing->highest = fmin(packing->highest, bound[i].real);
        else
            packing->lowest = fmax(packing->lowest, bound[i].real);
    }
    return true;
}

bool cf_read_valid_range(Variable *variable, Source *source, Error *error)
{
    source->packing.lowest = -HUGE_VAL;
    source->packing.highest = HUGE_VAL;
    return read_bounds(variable, source, "valid_range", 2, false, error) &&
           read_bounds(variable, source, "valid_min", 1, false, error) &&
           read_bounds(variable, source, "valid_max", 1, true, error);
}
