/* For --update: an extended attribute of an array's metadata file, which sums up the sizes and
 * times of its chunks' files, and the coordinates of each axis, so that a later write by any other
 * program shows. */
#ifndef FORMATS_ZARR_WRITE_CHUNK_RECORD_H
#define FORMATS_ZARR_WRITE_CHUNK_RECORD_H

#include "formats/zarr/node.h"

/* Call it once the chunks and the metadata are written. A failure leaves no record. These are
 * called within dataset_enter. */
void chunk_record_write(ZarrNode *array);

/* False if there is no record: the job that the array names then decides alone, as in HDF5. */
bool chunk_record_is_stale(ZarrNode *array);

#endif
