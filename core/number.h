/* Numbers as people type them. The program never leaves the "C" locale. */
#ifndef CORE_NUMBER_H
#define CORE_NUMBER_H

#include "core/dtype.h"

#include <stdbool.h>
#include <stdint.h>

/* A number without an array type, like a Python literal. */
typedef struct {
    bool is_float;
    bool is_complex;    /* then is_float is set too */
    bool negative;      /* integers only */
    double real;        /* always set; rounded if the number is a large integer */
    uint64_t magnitude; /* integers only */
    double imaginary;
} Number;

Number number_from_int(int64_t value);

/* Makes a real number one of an integer or float type, rounding it to a float. False, and no
 * change, if it is past the type's range or a fraction that the type lacks. */
bool number_cast(Number *number, DType dtype);

/* The bits of an integer in two's complement. */
uint64_t number_bits(Number number);

/* Reads all of `text`: an integer from -2^63 to 2^64 - 1, else a float, "nan" or "inf". False for
 * anything else, and for finite text that float64 cannot hold. */
bool number_parse(const char *text, Number *number);

/* The same, but also reads a complex number such as "2j" or "1.5-2j". */
bool number_parse_complex(const char *text, Number *number);

/* Reads a whole number that is not negative, such as "1000" or "1e3". */
bool parse_count(const char *text, int64_t *count);

/* Reads bytes, such as "4096", "1.5G" or "512MiB". Every suffix is a power of 1024. */
bool parse_size(const char *text, int64_t *bytes);

typedef struct {
    char text[32];
} SizeText;

/* "1.5 GiB". */
SizeText size_text(int64_t bytes);

#endif
