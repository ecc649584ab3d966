/* Names the axes of results, and gives them coordinates. The arrays of a group share a dimension
 * if its length and coordinates agree, and else the later one gets a number, as in time_2. */
#ifndef FORMATS_ZARR_WRITE_DIMENSIONS_H
#define FORMATS_ZARR_WRITE_DIMENSIONS_H

#include "formats/metadata/kept_coordinates.h"
#include "formats/zarr/write/store.h"

/* Comes first, for every result: makes it the coordinates of the dimension that it is named after,
 * if any has its length. Fails with ERROR_CANNOT_CREATE if it clashes with one of the old store. */
bool zarr_claim_dimension(const OutputStore *store, Variable *result, const NewSink *wanted,
                          int count, Error *error);

/* Once the result has its whole shape. Notes in `kept` what is lost. */
bool zarr_write_dimensions(OutputStore *store, Variable *result, const Axes *axes,
                           KeptCoordinates *kept, Error *error);

/* Names the next axis of an array, which has no coordinates. */
bool zarr_add_bare_dimension(OutputStore *store, Variable *array, const char *label, Error *error);

/* Whether a new array at that path would clash with no node and no dimension. */
bool zarr_name_is_free(const OutputStore *store, const char *path);

#endif
