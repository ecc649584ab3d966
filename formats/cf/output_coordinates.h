/* Copies the coordinates of inputs to an output, a block at a time. */
#ifndef FORMATS_CF_OUTPUT_COORDINATES_H
#define FORMATS_CF_OUTPUT_COORDINATES_H

#include "formats/dataset/dataset.h"
#include "formats/metadata/kept_coordinates.h"

/* Sets `made` to an empty variable of the output, as long as its axis and of a type like the
 * original's. Leaves it NULL if the format has no such type. */
typedef bool CoordinatesMaker(const void *context, Variable *original, Variable **made,
                              Error *error);

/* Sets `copy` to a variable with the coordinates that an axis keeps, and their attributes; or to
 * NULL if it has none. They are converted where they must be, for which `make` is called again.
 * Notes their loss if those of a pattern's files cannot be, and what was made is then to be
 * discarded. */
bool cf_copy_coordinates(KeptCoordinates *kept, CoordinatesMaker *make, const void *context,
                         Variable **copy, Error *error);

/* Whether two variables of one axis and length hold the same values in the same units. */
bool cf_same_coordinates(Variable *a, Variable *b);

#endif
