#include "formats/hdf5/conventions.h"

#include "core/sizes.h"
#include "formats/hdf5/attributes.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool fail_attribute(const Source *source, const char *name, Error *error)
{
    return fail(error, ERROR_DATA,
                "%s: cannot make sense of its %s; add the item decode=no to use the stored values",
                source->label, name);
}

/* As h5_attribute_numbers, for which HDF5 may drop an imaginary part. */
static int read_reals(hid_t dataset, const char *name, Number *numbers, int most, DType *dtype)
{
    int count = h5_attribute_numbers(dataset, name, numbers, most, dtype);
    return dtype_is_complex(*dtype) ? -1 : count;
}

static bool read_factor(hid_t dataset, Source *source, const char *name, double *factor,
                        DType *dtype, Error *error)
{
    Number number;
    int count = read_reals(dataset, name, &number, 1, dtype);
    if (count < 0 || (count > 0 && !isfinite(number.real)))
        return fail_attribute(source, name, error);
    source->packing.scales |= count > 0;
    *factor = count > 0 ? number.real : *factor;
    return true;
}

static bool read_missing(hid_t dataset, Source *source, const char *name, Error *error)
{
    Packing *packing = &source->packing;
    DType dtype;
    int count = read_reals(dataset, name, packing->missing + packing->missings,
                           MOST_MISSING - packing->missings, &dtype);
    packing->missings += count > 0 ? count : 0;
    return count >= 0 || fail_attribute(source, name, error);
}

static bool read_signedness(hid_t dataset, Source *source, Error *error)
{
    Text text = {0};
    h5_attribute_json(dataset, "_Unsigned", &text);
    const char *word = text_string(&text) + (text_string(&text)[0] == '"');
    bool is_unsigned = strncasecmp(word, "true", 4) == 0;
    bool applies = text.length > 0 && strchr("iu", dtype_kind(source->dtype));
    bool understood = !applies || is_unsigned || strncasecmp(word, "false", 5) == 0;
    bool failed = text.failed;
    text_free(&text);
    if (applies)
        source->dtype = dtype_from_kind(is_unsigned ? 'u' : 'i', dtype_size(source->dtype));
    return failed ? fail_no_memory(error)
                  : understood || fail_attribute(source, "_Unsigned", error);
}

static bool check_not_packed(hid_t dataset, const Source *source, Error *error)
{
    static const char *const NAMES[] = {"scale_factor", "add_offset", "_FillValue",
                                        "missing_value"};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (H5Aexists(dataset, NAMES[i]) > 0)
            return fail(error, ERROR_DATA,
                        "%s: its %s cannot be applied to complex numbers; add the item decode=no "
                        "to use the stored values",
                        source->label, NAMES[i]);
    return true;
}

/* An attribute that lies behind a damaged one would pass for absent. */
static bool check_searchable(hid_t dataset, const Source *source, Error *error)
{
    static const char *const NAMES[] = {"scale_factor", "add_offset", "_FillValue", "missing_value",
                                        "_Unsigned"};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (H5Aexists(dataset, NAMES[i]) < 0)
            return h5_fail(error, ERROR_DATA, source->label,
                           "read its attributes (the item decode=no does without them)");
    return true;
}

bool h5_apply_conventions(hid_t dataset, Source *source, Error *error)
{
    if (!check_searchable(dataset, source, error))
        return false;
    if (dtype_is_complex(source->dtype))
        return check_not_packed(dataset, source, error);
    Packing *packing = &source->packing;
    packing->scale = 1;
    DType scale_dtype;
    DType offset_dtype;
    if (!read_factor(dataset, source, "scale_factor", &packing->scale, &scale_dtype, error) ||
        !read_factor(dataset, source, "add_offset", &packing->offset, &offset_dtype, error))
        return false;
    packing->scale_dtype =
        scale_dtype != DTYPE_NONE && dtype_is_float(scale_dtype) ? scale_dtype : DTYPE_NONE;
    return read_missing(dataset, source, "_FillValue", error) &&
           read_missing(dataset, source, "missing_value", error) &&
           read_signedness(dataset, source, error);
}
