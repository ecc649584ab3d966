/* The source whose values are those of another, unpacked, with NaN for the missing ones. */
#ifndef FORMATS_VIEWS_UNPACKED_SOURCE_H
#define FORMATS_VIEWS_UNPACKED_SOURCE_H

#include "formats/source.h"

/* Takes `stored` over, also if it fails; returns it as it is if that changes nothing. The values
 * have the float type `widened`, or for DTYPE_NONE the one that its packing asks for. Reading fails
 * with ERROR_DATA at a 64-bit integer that a float would round. */
Source *unpacked_source_open(Source *stored, DType widened, Error *error);

#endif
