/* The attributes that say what a variable's stored values mean: those of CF, and netCDF's default.
 */
#ifndef FORMATS_CF_CONVENTIONS_H
#define FORMATS_CF_CONVENTIONS_H

#include "formats/dataset/dataset.h"
#include "formats/source.h"

/* Reads the packing of a source's variable, with marks of its stored type. Sets `dtype` to the
 * stored type with the sign that _Unsigned asks for. Fails with ERROR_DATA for an attribute that
 * cannot be understood; the packing then has what the others say. */
bool cf_read_packing(Variable *variable, const Source *source, Packing *packing, DType *dtype,
                     Error *error);

/* Gives an integer type the sign that _Unsigned asks for. False if that cannot be understood. */
bool cf_read_sign(Variable *variable, DType *dtype);

/* Adds valid_range, valid_min and valid_max to the source's packing. Fails in the same way. */
bool cf_read_valid_range(Variable *variable, Source *source, Error *error);

#endif
