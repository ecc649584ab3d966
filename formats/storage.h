/* How an HDF5 dataset is laid out on disk. All zeros means contiguous. */
#ifndef FORMATS_STORAGE_H
#define FORMATS_STORAGE_H

#include "core/shape.h"

enum { DEFAULT_GZIP_LEVEL = 4, DEFAULT_ZSTD_LEVEL = 3 };

typedef struct {
    Shape chunks;    /* rank 0 if not chunked */
    bool gzip, zstd; /* at most one */
    int level;
    bool shuffle;
    bool fletcher32;
} Storage;

#endif
