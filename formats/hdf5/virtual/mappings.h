/* Which elements of a virtual dataset come from which elements of its sources. */
#ifndef FORMATS_HDF5_MAPPINGS_H
#define FORMATS_HDF5_MAPPINGS_H

#include "core/shape.h"
#include "formats/hdf5/library/library.h"

/* A range along the first axis; both ends belong to it. */
typedef struct {
    int64_t first, last;
} Rows;

#define ALL_ROWS ((Rows){0, INT64_MAX})

/* A dataset, and those of its sources that have filters somewhere beneath them. */
typedef struct Mapping Mapping;
struct Mapping {
    Shape *chunks;       /* NULL unless it is chunked and has filters */
    bool index_is_sound; /* for h5_check_absence */
    Mapping *sources, *next;

    /* For a source only. */
    char *path, *name;
    hid_t from, to; /* equally many elements, of the source and of the virtual dataset */
    Rows rows;      /* of `to` */
};

/* Sets `from`, `to` and `rows` by mapping number `index` of the creation properties. `block` counts
 * within a numbered series, and is negative for any other mapping. A selection without an end is
 * cut to what the source holds. */
void mapping_select(Mapping *mapping, hid_t creation, size_t index, int block, hid_t source);

/* Frees what the mapping holds. Accepts one that is all zeros. */
void mapping_clear(Mapping *mapping);

#endif
