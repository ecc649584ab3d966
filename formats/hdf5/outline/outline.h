/* HDF5 decodes all of a virtual dataset's mappings whenever it opens it. That takes 25 KB for each,
 * and quadratic time for a stride that is stored as a list of blocks. An outline is such a dataset
 * opened without them. It has the shape, type, fill value and attributes, but the library would
 * read only fill values from it, and nothing else may be opened by way of it. */
#ifndef FORMATS_HDF5_OUTLINE_H
#define FORMATS_HDF5_OUTLINE_H

#include "formats/hdf5/library/library.h"

#include <stdint.h>

/* As H5Oopen. It gives an outline of a virtual dataset in an input, if the block of its mappings is
 * long, has its checksum, and is plain as mapping_block.h says. */
hid_t h5_open_outlined(hid_t location, const char *path);

/* As H5Dopen2, likewise. */
hid_t h5_open_outlined_dataset(hid_t location, const char *path);

/* The block of an outline's mappings, which lasts while that is open. NULL for any other object. */
const uint8_t *h5_outline_block(hid_t object, uint64_t *bytes);

/* A new reference to the dataset; for an outline, to the whole dataset. Negative if it fails. */
hid_t h5_open_whole(hid_t dataset);

/* As H5Iget_file_id, but for an outline it is the file of the whole dataset. */
hid_t h5_file_of(hid_t object);

#endif
