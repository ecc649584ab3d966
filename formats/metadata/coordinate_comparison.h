/* Compares the coordinates of dimensions with each other, and those of a pattern with themselves.
 */
#ifndef FORMATS_METADATA_COORDINATE_COMPARISON_H
#define FORMATS_METADATA_COORDINATE_COMPARISON_H

#include "formats/metadata/coordinates.h"

typedef enum {
    COORDINATES_SAME, /* but for float32's rounding, and whole turns of longitude */
    COORDINATES_MIRRORED,
    COORDINATES_REORDERED, /* in any other way; found only among 65,536 or fewer */
    COORDINATES_DIFFERENT,
} Relation;

typedef struct {
    Relation sliced;
    Relation stored; /* worked out only if they differ when sliced */
    bool is_time, is_longitude;
    Units units[2];
    UnitsRelation units_relation;
    double west; /* of reordered longitudes: a bound just below the first's; NaN unless they rise */
} Comparison;

/* Both must have coordinates. Where units can be converted they are. Where they are unknown the
 * numbers are compared, except that times are then different. */
bool coordinates_compare(Coordinates *a, Coordinates *b, Comparison *comparison, Error *error);

/* The same for two dimensions that have coordinates, which it opens and closes. */
bool dimensions_compare(const Dimension *a, const Dimension *b, int64_t memory,
                        Comparison *comparison, Error *error);

/* For a dimension that is not joined: compares a pattern's other files with its first, and stops
 * at one that differs, or whose units are unknown. */
bool coordinates_compare_files(const Dimension *dimension, int64_t memory, Comparison *comparison,
                               Error *error);

/* For a joined dimension: sets `file` to the first in which what the slice takes repeats or turns
 * back, or to -1. Files are compared only if their units can be converted. Stops at one of another
 * calendar. */
bool coordinates_find_turn(Coordinates *coordinates, int *file, Error *error);

#endif
