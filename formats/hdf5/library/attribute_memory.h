/* The memory that an object's attributes take, which HDF5 handles only whole. */
#ifndef FORMATS_HDF5_ATTRIBUTE_MEMORY_H
#define FORMATS_HDF5_ATTRIBUTE_MEMORY_H

#include "formats/hdf5/library/library.h"

/* The most bytes of memory for each byte of attributes, if they are copied or turned into JSON. */
typedef enum { ATTRIBUTES_COPIED = 10, ATTRIBUTES_AS_JSON = 26 } AttributeUse;

/* Strings of variable length are only found by loading the attributes, so they are left out if the
 * rest takes more than `limit` and the fixed overhead allow. What is damaged counts as nothing. */
int64_t h5_attribute_memory(hid_t object, AttributeUse use, int64_t limit);

#endif
