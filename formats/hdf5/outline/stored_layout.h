/* Finds the block of a virtual dataset's mappings, by way of its object header and the global heap,
 * as HDF5's file format specification describes them. Addresses and lengths must have 8 bytes. */
#ifndef FORMATS_HDF5_STORED_LAYOUT_H
#define FORMATS_HDF5_STORED_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int fd;
    uint64_t base; /* from which its addresses count */
    uint64_t bytes;
} StoredFile;

/* Other bytes for a place in a file: the first so many of `value`, which may be none. */
typedef struct {
    uint64_t offset, bytes, value;
} Patch;

enum { LAYOUT_PATCHES = 2 };

typedef struct {
    uint64_t offset, bytes;      /* of the block, which lies within the file */
    Patch patch[LAYOUT_PATCHES]; /* with which the header says that there is no block */
} StoredLayout;

/* False if the object at that address is no virtual dataset, or anything is amiss. It looks at no
 * more than 256 chunks of the header, of up to 1 MiB each. */
bool stored_layout_find(const StoredFile *file, uint64_t address, StoredLayout *layout);

#endif
