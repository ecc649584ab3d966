#include "core/decimal.h"

#include "core/float16.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REAL_CAPACITY = DECIMAL_CAPACITY / 2 };

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

static int put_unsigned(char *out, uint64_t value)
{
    char reversed[20];
    int length = 0;
    do {
        reversed[length++] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    for (int i = 0; i < length; i++)
        out[i] = reversed[length - 1 - i];
    out[length] = '\0';
    return length;
}

static int put_signed(char *out, int64_t value)
{
    if (value >= 0)
        return put_unsigned(out, (uint64_t)value);
    *out = '-';
    return 1 + put_unsigned(out + 1, -(uint64_t)value);
}

static Decimal nearest_decimal(double value, int precision)
{
    char text[REAL_CAPACITY];
    snprintf(text, sizeof text, "%.*e", precision - 1, value);
    Decimal decimal = {0};
    const char *next = text;
    for (; *next != 'e'; next++)
        if (*next != '.')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*next - '0');
    decimal.exponent = (int)strtol(next + 1, NULL, 10) - (precision - 1);
    return decimal;
}

static bool reads_back(Decimal decimal, double value, DType dtype)
{
    char text[2 * REAL_CAPACITY];
    int length = put_unsigned(text, decimal.digits);
    text[length++] = 'e';
    put_signed(text + length, decimal.exponent);
    if (dtype == DTYPE_FLOAT32)
        return (double)strtof(text, NULL) == value;
    double read = strtod(text, NULL);
    return (dtype == DTYPE_FLOAT16 ? float16_round(read) : read) == value;
}

static Decimal shortest_decimal(double value, DType dtype)
{
    /* A normal number that has a form of at most *_DIG digits rounds to that form. */
    int precision = 1;
    if (dtype == DTYPE_FLOAT64 && value >= DBL_MIN)
        precision = DBL_DIG;
    else if (dtype == DTYPE_FLOAT32 && value >= (double)FLT_MIN)
        precision = FLT_DIG;
    int exponent;
    bool power_of_two = frexp(value, &exponent) == 0.5;
    for (;; precision++) {
        Decimal decimal = nearest_decimal(value, precision);
        if (precision == DBL_DECIMAL_DIG || reads_back(decimal, value, dtype))
            return decimal;
        /* The gap above a power of two is the wider one, so the farther decimal may serve. */
        decimal.digits++;
        if (power_of_two && reads_back(decimal, value, dtype))
            return decimal;
    }
}

/* Lays digits out as Python's repr does, but with no ".0". */
static int put_decimal(char *out, size_t capacity, Decimal decimal)
{
    static const char ZEROS[] = "0000000000000000";
    for (; decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    char digits[24];
    int count = put_unsigned(digits, decimal.digits);
    int point = count + decimal.exponent;
    if (point < -3 || point > 16)
        return snprintf(out, capacity, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1,
                        point - 1);
    if (point <= 0)
        return snprintf(out, capacity, "0.%.*s%s", -point, ZEROS, digits);
    if (point >= count)
        return snprintf(out, capacity, "%s%.*s", digits, point - count, ZEROS);
    return snprintf(out, capacity, "%.*s.%s", point, digits, digits + point);
}

static int put_float(char *out, double value, DType dtype)
{
    if (isnan(value))
        return snprintf(out, REAL_CAPACITY, "nan");
    int sign = signbit(value) != 0;
    size_t capacity = REAL_CAPACITY - 1;
    *out = '-';
    out += sign;
    value = fabs(value);
    if (isinf(value))
        return sign + snprintf(out, capacity, "inf");
    if (value < 2048 && value == floor(value))
        return sign + put_unsigned(out, (uint64_t)value);
    return sign + put_decimal(out, capacity, shortest_decimal(value, dtype));
}

static int put_real(char *out, DType dtype, const void *element)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {0};
    memcpy(&value, element, (size_t)dtype_size(dtype));
    if (dtype == DTYPE_FLOAT16)
        return put_float(out, float16_value((uint16_t)value.bits), dtype);
    if (dtype_is_float(dtype))
        return put_float(out, dtype == DTYPE_FLOAT32 ? (double)value.f32 : value.f64, dtype);
    if (dtype_kind(dtype) != 'i')
        return put_unsigned(out, value.bits);
    uint64_t sign = dtype_max(dtype) + 1;
    return put_signed(out, (int64_t)((value.bits ^ sign) - sign));
}

int decimal_format(char out[DECIMAL_CAPACITY], DType dtype, const void *element)
{
    DType part = dtype_part(dtype);
    int length = put_real(out, part, element);
    if (!dtype_is_complex(dtype))
        return length;
    char imaginary[REAL_CAPACITY];
    put_real(imaginary, part, (const char *)element + dtype_size(part));
    return length + snprintf(out + length, (size_t)(DECIMAL_CAPACITY - length), "%s%sj",
                             imaginary[0] == '-' ? "" : "+", imaginary);
}
