/* The checksum of HDF5's metadata: Bob Jenkins's lookup3, with a seed of 0. */
#ifndef FORMATS_HDF5_LOOKUP3_H
#define FORMATS_HDF5_LOOKUP3_H

#include <stdint.h>

enum { CHECKSUM_BYTES = 4 };

uint32_t lookup3(const uint8_t *data, uint64_t bytes);

#endif
