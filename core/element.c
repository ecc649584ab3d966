#include "core/element.h"

#include "core/float16.h"
#include "core/widen.h"

#include <math.h>
#include <string.h>

Number element_number(const void *element, DType dtype)
{
    Number number = {.is_float = dtype_is_float(dtype)};
    widen(&number.real, element, 1, dtype);
    if (number.is_float)
        return number;
    if (dtype_size(dtype) < (int)sizeof(int64_t))
        return number_from_int((int64_t)number.real);
    memcpy(&number.magnitude, element, sizeof number.magnitude);
    return dtype == DTYPE_UINT64 ? number : number_from_int((int64_t)number.magnitude);
}

long double element_value(const void *element, DType dtype)
{
    Number number = element_number(element, dtype);
    if (number.is_float)
        return number.real;
    return number.negative ? -(long double)number.magnitude : (long double)number.magnitude;
}

void element_store(void *element, DType dtype, Number number)
{
    double real = dtype_is_float(dtype) ? dtype_round(dtype, number.real) : 0;
    float single = dtype == DTYPE_FLOAT32 ? (float)real : 0;
    uint64_t bits = dtype == DTYPE_FLOAT16 ? float16_bits(real) : number_bits(number);
    memcpy(element,
           dtype == DTYPE_FLOAT64   ? (void *)&real
           : dtype == DTYPE_FLOAT32 ? (void *)&single
                                    : (void *)&bits,
           (size_t)dtype_size(dtype));
}

bool element_convert(void *to, DType to_dtype, const void *from, DType from_dtype)
{
    Number number = element_number(from, from_dtype);
    if (!number_cast(&number, to_dtype))
        return false;
    element_store(to, to_dtype, number);
    return isnan(number.real) || element_value(to, to_dtype) == element_value(from, from_dtype);
}
