/* Goes through all the coordinates of a dimension, for a job that depends on their values. */
#ifndef FORMATS_METADATA_COORDINATE_SCAN_H
#define FORMATS_METADATA_COORDINATE_SCAN_H

#include "formats/metadata/coordinates.h"

/* Gets the next values, at least one, which are of the file that is open. */
typedef bool CoordinatesVisitor(void *context, const Coordinates *coordinates,
                                const long double *values, int64_t count, Error *error);

/* Visits what the slice takes of a dimension that has coordinates, in the units of the first file.
 * Fails with ERROR_DATA at a file whose units or calendar are unlike those; and as coordinates_open
 * does. */
bool coordinates_scan(const Dimension *dimension, int64_t memory, CoordinatesVisitor *visit,
                      void *context, Error *error);

/* The same, but units and calendars are for the visitor to check. */
bool coordinates_scan_unchecked(const Dimension *dimension, int64_t memory,
                                CoordinatesVisitor *visit, void *context, Error *error);

/* All of those, for `free`. Fails with ERROR_DATA if they take more than `memory`. */
long double *coordinates_load(const Dimension *dimension, int64_t memory, Error *error);

/* Fails with ERROR_DATA, and says why, unless they are dates that are understood. */
bool coordinates_read_times(const Coordinates *coordinates, TimeScale *scale, Error *error);

/* What to scan for its range: all of it, or only the ends of a very long one. */
Dimension dimension_for_range(const Dimension *dimension);

#endif
