/* Tells a chunk that was never written from one that a damaged index has lost. */
#ifndef FORMATS_HDF5_CHUNK_INDEX_H
#define FORMATS_HDF5_CHUNK_INDEX_H

#include "formats/hdf5/library/library.h"

/* Fails with ERROR_DATA, naming `label`, if the chunk at `origin` is absent while the index lists
 * one that is found nowhere. `is_sound` starts false, and spares later calls the search. An index
 * with gaps passes unsearched if the dataset has room for over 2^18 chunks. */
bool h5_check_absence(hid_t dataset, const int64_t *origin, bool *is_sound, const char *label,
                      Error *error);

#endif
