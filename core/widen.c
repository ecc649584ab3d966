#include "core/widen.h"

#include "core/float16.h"

#include <string.h>

#define WIDEN(Type, expression)                                            \
    for (int i = 0; i < count; i++) {                                      \
        Type element;                                                      \
        memcpy(&element, bytes + i * (int)sizeof element, sizeof element); \
        value[i] = (double)(expression);                                   \
    }                                                                      \
    break

void widen(double *restrict value, const void *restrict elements, int count, DType dtype)
{
    const uint8_t *bytes = elements;
    /* clang-format off */
    switch (dtype) {
    case DTYPE_INT8: WIDEN(int8_t, element);
    case DTYPE_INT16: WIDEN(int16_t, element);
    case DTYPE_INT32: WIDEN(int32_t, element);
    case DTYPE_INT64: WIDEN(int64_t, element);
    case DTYPE_UINT16: WIDEN(uint16_t, element);
    case DTYPE_UINT32: WIDEN(uint32_t, element);
    case DTYPE_UINT64: WIDEN(uint64_t, element);
    case DTYPE_FLOAT16: WIDEN(uint16_t, float16_value(element));
    case DTYPE_FLOAT32: WIDEN(float, element);
    case DTYPE_FLOAT64: WIDEN(double, element);
    default: WIDEN(uint8_t, element);
    }
    /* clang-format on */
}
