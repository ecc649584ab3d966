/* The bounds, grids and other companions of the arrays in a store. */
#ifndef FORMATS_ZARR_WRITE_COMPANIONS_H
#define FORMATS_ZARR_WRITE_COMPANIONS_H

#include "formats/metadata/kept_coordinates.h"
#include "formats/zarr/write/store.h"

/* cf_finish_description, for one of the store's results. */
bool zarr_write_companions(OutputStore *store, Variable *array, const KeptCoordinates *kept,
                           const OutputOptions *options, const Result *result, Error *error);

#endif
