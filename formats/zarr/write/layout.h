/* Chooses the chunks, shards and compression of a result. */
#ifndef FORMATS_ZARR_WRITE_LAYOUT_H
#define FORMATS_ZARR_WRITE_LAYOUT_H

#include "formats/zarr/write/store.h"

/* Gives them to the array, and describes them in `storage`, which has no chunks for a scalar or an
 * empty array. Fails with ERROR_USAGE if the options do not fit the result or each other. */
bool zarr_choose_layout(const OutputOptions *options, const Result *result, ZarrNode *array,
                        Storage *storage, Error *error);

#endif
