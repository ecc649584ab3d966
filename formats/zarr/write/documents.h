/* Writes the files of metadata. */
#ifndef FORMATS_ZARR_WRITE_DOCUMENTS_H
#define FORMATS_ZARR_WRITE_DOCUMENTS_H

#include "formats/zarr/write/store.h"

/* Gives an array's layout the fill value that its _FillValue states. */
void zarr_take_fill_value(ZarrNode *array);

/* In place of any earlier ones. Fails with ERROR_DATA if gpuproc could not read them back. */
bool zarr_write_node(const OutputStore *store, ZarrNode *node, Error *error);

/* Gathers all metadata in the root, where xarray looks first. Any other group that has such a copy
 * loses it, since it may be stale. */
bool zarr_consolidate(const OutputStore *store, Error *error);

/* Once the old arrays are linked in: states the dimensions and coordinates of those for which they
 * have changed. */
bool zarr_amend_old_arrays(const OutputStore *store, Error *error);

#endif
