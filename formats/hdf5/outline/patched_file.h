/* A driver through which the library sees a file, which it has open already, with a few other
 * bytes. */
#ifndef FORMATS_HDF5_PATCHED_FILE_H
#define FORMATS_HDF5_PATCHED_FILE_H

#include "formats/hdf5/library/library.h"
#include "formats/hdf5/outline/stored_layout.h"

typedef struct {
    hid_t original; /* which `stored` describes; it is kept open */
    StoredFile stored;
    StoredLayout layout; /* has the patches */
    uint8_t *block;      /* of the mappings that those hide */
} PatchedFile;

/* Takes the block over, whatever the result. No other file can be reached from this one. Negative
 * if it fails. */
hid_t patched_file_open(const PatchedFile *patched);

/* NULL unless the object lies in such a file. Valid while the object is open. */
const PatchedFile *patched_file_of(hid_t object);

#endif
