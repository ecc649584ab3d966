/* What a mapping selects on either side, as a comb for each axis. */
#ifndef FORMATS_HDF5_HYPERSLAB_H
#define FORMATS_HDF5_HYPERSLAB_H

#include "formats/hdf5/virtual/comb.h"
#include "formats/hdf5/virtual/mappings.h"

#define LARGEST_INDEX (INT64_MAX / 4)

typedef struct {
    Comb comb[MAX_RANK];
    int64_t stride[MAX_RANK]; /* as stated */
    int64_t block[MAX_RANK];
    int endless_axis; /* or NO_AXIS */
    bool is_all;      /* of the dataset, whatever shape that has */
} Hyperslab;

/* The virtual dataset, or its source. */
typedef enum { SIDE_TO, SIDE_FROM } MappingSide;

/* `shape` is that of the dataset on that side. False if the selection is not regular. */
bool hyperslab_read(Hyperslab *slab, const MappingEntry *entry, MappingSide side,
                    const Shape *shape);

/* The box around a selection that is not regular. False if it is empty or makes no sense. */
bool hyperslab_enclose(Hyperslab *slab, const MappingEntry *entry, MappingSide side,
                       const Shape *shape);

/* Gives a length to the combs that have none, as mapping_select does. `block` is the entry's. False
 * if they make no sense together. */
bool hyperslabs_give_ends(Hyperslab *to, Hyperslab *from, int block, const Shape *source_shape);

#endif
