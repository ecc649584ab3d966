/* Adds a dataset's values to a CRC-32. Call these with the lock held. */
#ifndef FORMATS_HDF5_READ_CHECKSUM_H
#define FORMATS_HDF5_READ_CHECKSUM_H

#include "core/shape.h"
#include "formats/hdf5/library/library.h"

/* Numbers of that shape, little-endian and in C order. */
bool h5_checksum_elements(uint32_t *sum, hid_t dataset, const Shape *shape);

/* Its shape and its numbers, with chunks as they are stored. */
bool h5_checksum_stored(uint32_t *sum, hid_t dataset);

#endif
