/* The lengths that variable-length strings and lists state. HDF5 allocates and clears that much
 * before it looks at the heap that holds them. Lists within lists are not seen. */
#ifndef FORMATS_HDF5_STATED_LENGTHS_H
#define FORMATS_HDF5_STATED_LENGTHS_H

#include "formats/hdf5/library/library.h"

/* Both return the bytes that the values take beyond their type's size, without reading those. They
 * return -1 if a value is longer than its heap, or the lengths cannot be read. */
int64_t h5_attribute_stated_bytes(hid_t attribute);

/* For the elements that `space` selects. */
int64_t h5_dataset_stated_bytes(hid_t dataset, hid_t space);

/* Starts a signals_watch over the reading of so many bytes, since HDF5 may loop on a damaged heap.
 */
int h5_watch_heap(int64_t bytes);

#endif
