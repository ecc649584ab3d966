/* For --update: shows that another program has changed a result's values. The dataset keeps their
 * checksum, and after it one for each axis's coordinates. A job record vouches for a file that only
 * gpuproc has written, so that they need not be read. Call these with the lock held. */
#ifndef FORMATS_HDF5_WRITE_EDITS_H
#define FORMATS_HDF5_WRITE_EDITS_H

#include "formats/hdf5/write/output_file.h"

/* Has the commit vouch for the file, if it can. Call it once the file is staged. */
void h5_vouch_for(const H5Output *first);

/* Once the dataset's numbers are written, and it is closed. */
bool h5_store_checksum(H5Output *output, Error *error);

/* False if the dataset, of the file at `path`, has no checksum. */
bool h5_was_edited(const char *path, hid_t dataset);

#endif
