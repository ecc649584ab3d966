/* The names and lengths of a file's dimensions. Either takes a walk over the whole file to find, so
 * the index makes each walk once, when it is first needed. */
#ifndef FORMATS_HDF5_SCALE_INDEX_H
#define FORMATS_HDF5_SCALE_INDEX_H

#include "formats/hdf5/library/object_key.h"

typedef struct FileIndex FileIndex;

/* All zeros is an empty one. It keeps what it finds in every file, since links may alternate. */
typedef struct {
    FileIndex *files;
    int count;
    ObjectTable places; /* among `files` */
} ScaleIndex;

/* The last part of a path to the scale, or NULL. It lasts until the next call. */
const char *scale_index_name(ScaleIndex *index, hid_t scale);

/* netCDF stores no length for an unlimited dimension: it is that of its longest variable. This
 * gives that for the dimension of `scale`, or `least` if that is more. */
int64_t scale_index_length(ScaleIndex *index, hid_t scale, int64_t least);

void scale_index_free(ScaleIndex *index);

#endif
