/* The source whose values are those of another, unpacked, with NaN for the missing ones. */
#ifndef FORMATS_UNPACKED_SOURCE_H
#define FORMATS_UNPACKED_SOURCE_H

#include "formats/source.h"

/* Takes `stored` over, also if it fails; returns it as it is if its packing changes nothing.
 * Reading fails with ERROR_DATA at a 64-bit integer that a float would round. */
Source *unpacked_source_open(Source *stored, Error *error);

/* Whether a number, cast to the type, can stand for one of its values. */
bool can_be_stored(Number number, DType dtype);

#endif
