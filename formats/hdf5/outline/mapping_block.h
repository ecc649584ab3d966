/* Decodes the block in which a file keeps a virtual dataset's mappings, in time that is in
 * proportion to its length. It knows only plain ones: regular selections with an end, and names
 * without '%'. */
#ifndef FORMATS_HDF5_MAPPING_BLOCK_H
#define FORMATS_HDF5_MAPPING_BLOCK_H

#include "core/shape.h"
#include "formats/hdf5/outline/cursor.h"

typedef struct {
    uint64_t start, stride, count, block;
} SlabAxis;

/* A regular hyperslab, or all of a dataset. */
typedef struct {
    bool is_all; /* the rest then says nothing */
    int rank;
    SlabAxis axis[MAX_RANK];
} StatedSelection;

typedef struct {
    const char *file_name, *name; /* they lie in the block, and are shorter than PATH_MAX */
    StatedSelection from, to;
} StatedMapping;

bool mapping_block_has_checksum(const uint8_t *block, uint64_t bytes);

/* Visits each in order. False at the first for which `visit` is false, or that is damaged or not
 * plain. It does not look at the checksum. */
bool mapping_block_visit(const uint8_t *block, uint64_t bytes,
                         bool (*visit)(void *context, const StatedMapping *mapping), void *context);

#endif
