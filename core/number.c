#include "core/number.h"

#include "core/sizes.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char SUFFIXES[] = "KMGTPE";

Number number_from_int(int64_t value)
{
    uint64_t bits = (uint64_t)value;
    return (Number){
        .real = (double)value, .negative = value < 0, .magnitude = value < 0 ? -bits : bits};
}

bool number_cast(Number *number, DType dtype)
{
    double real = number->real;
    if (dtype_is_float(dtype) && !dtype_overflows(dtype, real)) {
        *number = (Number){.is_float = true, .real = dtype_round(dtype, real)};
        return true;
    }
    if (!strchr("iu", dtype_kind(dtype)) ||
        (number->is_float && !(real == floor(real) && fabs(real) < 0x1p64)))
        return false;
    Number whole = {.negative = real < 0,
                    .real = real,
                    .magnitude = number->is_float ? (uint64_t)fabs(real) : number->magnitude};
    if (whole.magnitude > (whole.negative ? -(uint64_t)dtype_min(dtype) : dtype_max(dtype)))
        return false;
    *number = whole;
    return true;
}

uint64_t number_bits(Number number)
{
    return number.negative ? -number.magnitude : number.magnitude;
}

static bool parse_integer(const char *text, Number *number)
{
    const char *digits = text + (*text == '-' || *text == '+');
    if (!*digits || digits[strspn(digits, "0123456789")])
        return false;
    errno = 0;
    uint64_t magnitude = strtoull(digits, NULL, 10);
    bool negative = *text == '-' && magnitude > 0;
    if (errno || (negative && magnitude > (uint64_t)INT64_MAX + 1))
        return false;
    double real = (double)magnitude;
    *number =
        (Number){.real = negative ? -real : real, .negative = negative, .magnitude = magnitude};
    return true;
}

/* Returns what follows the float at the start of `text`, or NULL if there is none. */
static const char *read_float(const char *text, double *real)
{
    /* strtod would also take leading spaces, hexadecimal and "nan(...)". */
    if (isspace((unsigned char)*text) || strpbrk(text, "xX("))
        return NULL;
    char *end;
    errno = 0;
    *real = strtod(text, &end);
    return end == text || (errno == ERANGE && isinf(*real)) ? NULL : end;
}

bool number_parse(const char *text, Number *number)
{
    if (parse_integer(text, number))
        return true;
    *number = (Number){.is_float = true};
    const char *end = read_float(text, &number->real);
    return end && !*end;
}

bool number_parse_complex(const char *text, Number *number)
{
    if (number_parse(text, number))
        return true;
    Number read = {.is_float = true, .is_complex = true};
    const char *end = read_float(text, &read.imaginary);
    if (end && (*end == '+' || *end == '-')) {
        read.real = read.imaginary;
        end = read_float(end, &read.imaginary);
    }
    if (!end || strcasecmp(end, "j") != 0)
        return false;
    *number = read;
    return true;
}

bool parse_count(const char *text, int64_t *count)
{
    Number number;
    if (!number_parse(text, &number) || !(number.real >= 0 && number.real < 0x1p63) ||
        number.real != floor(number.real))
        return false;
    *count = number.is_float ? (int64_t)number.real : (int64_t)number.magnitude;
    return true;
}

bool parse_size(const char *text, int64_t *bytes)
{
    if (parse_count(text, bytes))
        return true;
    if (!(isdigit((unsigned char)*text) || *text == '.') || strpbrk(text, "xX"))
        return false;
    char *unit;
    double value = strtod(text, &unit);
    if (unit == text)
        return false;
    unit += *unit == ' ';
    const char *suffix = *unit ? strchr(SUFFIXES, toupper((unsigned char)*unit)) : NULL;
    if (suffix) {
        value = floor(ldexp(value, 10 * (int)(suffix - SUFFIXES + 1)));
        unit += 1 + (tolower((unsigned char)unit[1]) == 'i');
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || value >= 0x1p63 || value != floor(value))
        return false;
    *bytes = (int64_t)value;
    return true;
}

SizeText size_text(int64_t bytes)
{
    SizeText out;
    double value = (double)bytes;
    int suffix = -1;
    for (; value >= KIB; suffix++)
        value /= KIB;
    if (suffix < 0)
        snprintf(out.text, sizeof out.text, "%d bytes", (int)bytes);
    else
        snprintf(out.text, sizeof out.text, "%.1f %ciB", value, SUFFIXES[suffix]);
    return out;
}
