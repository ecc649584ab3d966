#include "formats/cf/packing.h"

#include "core/float16.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

DType dtype_with_other_sign(DType dtype)
{
    char kind = dtype_kind(dtype);
    return kind == 'i' || kind == 'u' ? dtype_from_kind(kind == 'i' ? 'u' : 'i', dtype_size(dtype))
                                      : DTYPE_NONE;
}

bool packing_cast_mark(Number *number, DType written_as, DType dtype)
{
    if (number_cast(number, dtype))
        return true;
    if (written_as == DTYPE_NONE || written_as != dtype_with_other_sign(dtype) ||
        !number_cast(number, written_as))
        return false;
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    uint64_t magnitude = all_ones - number->magnitude + 1;
    bool negative = !number->negative;
    *number = (Number){.negative = negative,
                       .magnitude = magnitude,
                       .real = negative ? -(double)magnitude : (double)magnitude};
    return true;
}

DType netcdf_dtype(DType dtype)
{
    return dtype == DTYPE_BOOL ? DTYPE_INT8 : dtype == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : dtype;
}

bool netcdf_default_fill(DType dtype, Number *fill)
{
    bool is_wide = dtype_size(dtype) == 8;
    if (dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64)
        *fill = (Number){.is_float = true, .real = 0x1.ep122};
    else if (dtype_kind(dtype) == 'i')
        *fill = number_from_int(dtype_min(dtype) + 1 + is_wide);
    else if (dtype_kind(dtype) == 'u')
        *fill = (Number){.real = (double)dtype_max(dtype), .magnitude = dtype_max(dtype) - is_wide};
    else
        return false;
    return true;
}

static float unpack_single(const Packing *packing, double stored)
{
    return ((float)stored + (float)packing->shift) * (float)packing->scale + (float)packing->offset;
}

/* Tries every pair of neighbours, of a type that has few enough values for that. */
static bool merges_neighbours(const Packing *packing, DType stored)
{
    enum { LARGEST_FLOAT16_BITS = 0x7bff };
    bool is_half = stored == DTYPE_FLOAT16;
    int lowest = is_half ? -LARGEST_FLOAT16_BITS : (int)dtype_min(stored);
    int highest = is_half ? LARGEST_FLOAT16_BITS : (int)dtype_max(stored);
    float previous = NAN;
    for (int i = lowest; i <= highest; i++) {
        float next =
            unpack_single(packing, is_half ? copysign(float16_value((uint16_t)abs(i)), i) : i);
        if (next == previous)
            return true;
        previous = next;
    }
    return false;
}

DType packing_dtype(const Packing *packing, DType stored)
{
    DType holder = packing->scale_dtype != DTYPE_NONE ? packing->scale_dtype : stored;
    if (dtype_promote(holder, DTYPE_FLOAT32) != DTYPE_FLOAT32)
        return DTYPE_FLOAT64;
    bool changes = packing->scales &&
                   (packing->shift != 0 || fabs(packing->scale) != 1 || packing->offset != 0);
    /* float32 has no values to spare for the wider types, so any arithmetic merges some. */
    bool merges = dtype_size(stored) <= 2 ? changes && merges_neighbours(packing, stored)
                                          : changes || stored != DTYPE_FLOAT32;
    return merges ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

bool packing_find_assigned(const StringList *assignments, const char *name, Number *value)
{
    for (int i = assignments->count - 1; i >= 0; i--) {
        const char *assignment = assignments->items[i];
        if (strncmp(assignment, name, strlen(name)) == 0 && assignment[strlen(name)] == '=')
            return number_parse(assignment + strlen(name) + 1, value);
    }
    return false;
}

bool packing_warn_if_assigned(const StringList *assignments, const char *label, Warnings *warnings,
                              Error *error)
{
    Number number;
    double scale = packing_find_assigned(assignments, "scale_factor", &number) ? number.real : 1;
    double offset = packing_find_assigned(assignments, "add_offset", &number) ? number.real : 0;
    return (scale == 1 && offset == 0) ||
           warnings_add(warnings, error,
                        "%s: --attr scale_factor and add_offset do not pack its values, so readers "
                        "will get other ones; in place of convert, use eval x if they are packed "
                        "already, or else eval '(x %c %.15g) / %.15g' x='%s'",
                        label, offset < 0 ? '+' : '-', fabs(offset), scale, label);
}
