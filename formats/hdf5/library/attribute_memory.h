/* The memory that an object's attributes take, which HDF5 handles only whole. */
#ifndef FORMATS_HDF5_ATTRIBUTE_MEMORY_H
#define FORMATS_HDF5_ATTRIBUTE_MEMORY_H

#include "formats/hdf5/library/library.h"

/* Strings of variable length are only found by loading the attributes, so they are left out if the
 * rest takes more than `limit` and the fixed overhead allow. What is damaged counts as nothing. */
int64_t h5_attribute_bytes(hid_t object, int64_t limit);

#endif
