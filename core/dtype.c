#include "core/dtype.h"

#include "core/float16.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

static const struct {
    const char *name;
    char kind;
    int size;
} TYPES[DTYPE_COUNT] = {
    [DTYPE_NONE] = {"none", '?', 0},
    [DTYPE_BOOL] = {"bool", 'b', 1},
    [DTYPE_INT8] = {"int8", 'i', 1},
    [DTYPE_INT16] = {"int16", 'i', 2},
    [DTYPE_INT32] = {"int32", 'i', 4},
    [DTYPE_INT64] = {"int64", 'i', 8},
    [DTYPE_UINT8] = {"uint8", 'u', 1},
    [DTYPE_UINT16] = {"uint16", 'u', 2},
    [DTYPE_UINT32] = {"uint32", 'u', 4},
    [DTYPE_UINT64] = {"uint64", 'u', 8},
    [DTYPE_FLOAT16] = {"float16", 'f', 2},
    [DTYPE_FLOAT32] = {"float32", 'f', 4},
    [DTYPE_FLOAT64] = {"float64", 'f', 8},
    [DTYPE_COMPLEX64] = {"complex64", 'c', 8},
    [DTYPE_COMPLEX128] = {"complex128", 'c', 16},
};

const char *dtype_name(DType dtype)
{
    return TYPES[dtype].name;
}

int dtype_size(DType dtype)
{
    return TYPES[dtype].size;
}

char dtype_kind(DType dtype)
{
    return TYPES[dtype].kind;
}

bool dtype_is_float(DType dtype)
{
    return dtype_kind(dtype) == 'f';
}

bool dtype_is_complex(DType dtype)
{
    return dtype_kind(dtype) == 'c';
}

DType dtype_part(DType dtype)
{
    return dtype_is_complex(dtype) ? dtype_from_kind('f', dtype_size(dtype) / 2) : dtype;
}

DType dtype_with_parts(DType part)
{
    return dtype_from_kind('c', 2 * dtype_size(part));
}

int64_t dtype_min(DType dtype)
{
    return dtype_kind(dtype) == 'i' ? -(int64_t)dtype_max(dtype) - 1 : 0;
}

uint64_t dtype_max(DType dtype)
{
    if (dtype == DTYPE_BOOL)
        return 1;
    return UINT64_MAX >> (64 - 8 * dtype_size(dtype) + (dtype_kind(dtype) == 'i'));
}

double dtype_round(DType dtype, double value)
{
    if (dtype != DTYPE_FLOAT16)
        return dtype == DTYPE_FLOAT32 ? (double)(float)value : value;
    double rounded = float16_round(value);
    return fabs(rounded) > FLOAT16_LARGEST ? copysign(HUGE_VAL, value) : rounded;
}

bool dtype_overflows(DType dtype, double value)
{
    return isfinite(value) && isinf(dtype_round(dtype, value));
}

DType dtype_from_kind(char kind, int size)
{
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (dtype_kind(dtype) == kind && dtype_size(dtype) == size)
            return dtype;
    return DTYPE_NONE;
}

static bool is_short_form(const char *text, char kind, int width)
{
    char form[16];
    snprintf(form, sizeof form, "%c%d", kind, width);
    return strcasecmp(text, form) == 0;
}

bool dtype_parse(const char *text, DType *dtype, Error *error)
{
    if (is_short_form(text, 'i', 8) || is_short_form(text, 'u', 8)) {
        const char *sign = tolower((unsigned char)text[0]) == 'u' ? "u" : "";
        return fail(error, ERROR_USAGE,
                    "type '%s' could mean bits or bytes; write %sint8 or %sint64", text, sign,
                    sign);
    }
    for (*dtype = DTYPE_BOOL; *dtype < DTYPE_COUNT; (*dtype)++) {
        char kind = dtype_kind(*dtype);
        int size = dtype_size(*dtype);
        if (strcasecmp(text, dtype_name(*dtype)) == 0 || is_short_form(text, kind, size) ||
            is_short_form(text, kind, 8 * size))
            return true;
    }
    return fail(error, ERROR_USAGE,
                "unknown type '%s'; use bool, int8 to int64, uint8 to uint64, float16, float32, "
                "float64, complex64 or complex128",
                text);
}

/* The bytes that a type of `kind` needs to hold every value of `dtype`. */
static int size_needed(DType dtype, char kind)
{
    return dtype_kind(dtype) == kind ? dtype_size(dtype) : 2 * dtype_size(dtype);
}

static DType promote_reals(DType a, DType b)
{
    if (a == DTYPE_BOOL || b == DTYPE_BOOL)
        return a == DTYPE_BOOL ? b : a;
    char kind = 'u';
    if (dtype_is_float(a) || dtype_is_float(b))
        kind = 'f';
    else if (dtype_kind(a) == 'i' || dtype_kind(b) == 'i')
        kind = 'i';
    int size_a = size_needed(a, kind);
    int size_b = size_needed(b, kind);
    DType common = dtype_from_kind(kind, size_a > size_b ? size_a : size_b);
    return common == DTYPE_NONE ? DTYPE_FLOAT64 : common;
}

DType dtype_promote(DType a, DType b)
{
    DType part = promote_reals(dtype_part(a), dtype_part(b));
    return dtype_is_complex(a) || dtype_is_complex(b) ? dtype_with_parts(part) : part;
}
