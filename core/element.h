/* Single elements of the real types, in native byte order and at any alignment. */
#ifndef CORE_ELEMENT_H
#define CORE_ELEMENT_H

#include "core/number.h"

Number element_number(const void *element, DType dtype);

/* A long double holds every value of every type. */
long double element_value(const void *element, DType dtype);

/* The number must fit the type, but a float is rounded. */
void element_store(void *element, DType dtype, Number number);

/* Gives the same value in another type. False if that lacks it. */
bool element_convert(void *to, DType to_dtype, const void *from, DType from_dtype);

#endif
