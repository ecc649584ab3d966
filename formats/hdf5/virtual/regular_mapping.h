/* A mapping between two regular hyperslabs of one shape, but for axes of one element. */
#ifndef FORMATS_HDF5_REGULAR_MAPPING_H
#define FORMATS_HDF5_REGULAR_MAPPING_H

#include "formats/hdf5/virtual/comb.h"
#include "formats/hdf5/virtual/mappings.h"

typedef struct {
    Comb to, from; /* `from` has one element if `to` has */
    int from_axis; /* NO_AXIS then */
} MappedAxis;

typedef struct {
    int source;       /* its number, for whoever keeps the sources */
    Rows rows;        /* of the virtual dataset */
    MappedAxis *axis; /* for each axis of that; NULL if the mapping is empty */
    int64_t *start;   /* for each axis of the source. It lies in the allocation of `axis` */
    bool grows;       /* with its source, or it is a block of a series */
    bool overhangs;   /* as it was read: its source has yet to grow as far as it reaches */
} RegularMapping;

/* Takes the selections of a mapping between datasets of those shapes. False if it is not regular,
 * if it reaches beyond `shape` or `source_limit`, or if memory ran out. `axis` is to be freed
 * either way. */
bool regular_mapping_read(RegularMapping *mapping, const MappingEntry *entry, const Shape *shape,
                          const Shape *source_shape, const Shape *source_limit);

/* Has the mapping take in `next` too, if that continues it along one axis of each dataset. Both
 * have the same source, of rank `source_rank`, and neither is empty. */
bool regular_mapping_extend(RegularMapping *mapping, const RegularMapping *next, int rank,
                            int source_rank);

/* Whether a modest effort shows that no two of them overlap. None is empty. */
bool regular_mappings_are_apart(const RegularMapping *mapping, int count, int rank);

#endif
