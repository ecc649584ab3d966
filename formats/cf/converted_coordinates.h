/* Writes coordinates whose stored values will not do: those of files in different units or types,
 * and longitudes that a selection turns. */
#ifndef FORMATS_CF_CONVERTED_COORDINATES_H
#define FORMATS_CF_CONVERTED_COORDINATES_H

#include "formats/dataset/dataset.h"

/* Fills `to` with the values as Coordinates reads them. Clears `fits` if its type does not hold
 * them, or if some file's units or calendar cannot be converted. */
bool cf_write_converted(const Dimension *dimension, Variable *to, bool *fits, Error *error);

#endif
