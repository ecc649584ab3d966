/* Follows a virtual dataset's mappings down to stored datasets, if all of them are regular. */
#ifndef FORMATS_HDF5_RESOLUTION_H
#define FORMATS_HDF5_RESOLUTION_H

#include "core/dtype.h"
#include "formats/hdf5/library/object_key.h"
#include "formats/hdf5/virtual/regular_mapping.h"

/* Mappings are looked through in batches of so many. */
enum { MAPPING_BATCH = 64 };

/* A virtual dataset, or one of its sources at any depth. */
typedef struct {
    ObjectKey key;
    Shape shape;
    Shape limit;  /* as far as which a mapping may reach */
    Shape chunks; /* rank 0 if it has none. For a virtual one, a grid that suits its sources' */
    Rows rows;    /* of the dataset at the top, that it may supply */
    /* A bit for each of its axes that all mappings from it take alike, to the dataset at the top.
     */
    uint32_t common_axes;
    const MappedAxis *first_use;
    int last_mapping; /* from it, among those of whichever dataset was last to use it */
    bool is_virtual, is_resolved;
    bool has_fill;    /* that its writer chose */
    uint8_t fill[16]; /* in the memory type */

    /* For a stored one. */
    DType dtype;
    bool converts;       /* its type is not that at the top */
    int64_t chunk_bytes; /* decoded */

    /* For a virtual one. */
    RegularMapping *mapping; /* where they overlap, the later one counts */
    int mappings;
    Rows *batch_rows;
    bool is_covered; /* every element has a mapping */
} ResolvedDataset;

/* All zeros is an empty one. */
typedef struct {
    ResolvedDataset **dataset; /* the first is the one at the top */
    int count;
    StringList paths, names;       /* of each */
    struct stat *seen;             /* each of those files */
    int64_t library_mappings;      /* that the library has decoded */
    int64_t bytes;                 /* the most that the mappings take here */
    bool grows, overhangs;         /* as a RegularMapping may */
    bool narrows, rounds_integers; /* as in Survey */
    bool needs_library;            /* to stay open, for some source */
} Resolution;

/* Makes the checks of h5_check_storage, once for each source, and adds to `holders` as that does.
 * False if anything is irregular or wrong; it then adds nothing, and leaves the explaining to
 * h5_check_storage. The resolution is to be freed either way. */
bool h5_resolve(Resolution *resolution, hid_t dataset, hid_t creation, hid_t memory_type,
                StringList *holders);

/* The most stored datasets that any one row needs, or -1 if memory ran out. */
int64_t resolution_crowd(const Resolution *resolution);

void resolution_free(Resolution *resolution);

#endif
