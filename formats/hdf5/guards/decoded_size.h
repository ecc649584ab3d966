/* What a stored chunk will decode to, found with as little decoding as will tell. */
#ifndef FORMATS_HDF5_DECODED_SIZE_H
#define FORMATS_HDF5_DECODED_SIZE_H

#include "formats/hdf5/library/library.h"

/* Fails with ERROR_DATA, naming `label`, if the chunk at `origin` would decode to another size than
 * its shape has. Passes one that is unwritten or over 1 GiB, and whatever lies beneath a plugin. */
bool h5_check_decoded_size(hid_t dataset, const int64_t *origin, const char *label, Error *error);

#endif
