/* How an array is laid out on disk. All zeros means contiguous. */
#ifndef FORMATS_STORAGE_H
#define FORMATS_STORAGE_H

#include "core/shape.h"

enum { DEFAULT_GZIP_LEVEL = 4, DEFAULT_ZSTD_LEVEL = 3 };

/* No data shrinks further. Deflate takes 2 bits to repeat 258 bytes, zstd 4 bytes for 128 KiB, and
 * LZ4 a byte for 255. */
enum { BEST_GZIP_RATIO = 1032, BEST_ZSTD_RATIO = 32768, BEST_LZ4_RATIO = 255 };

typedef struct {
    Shape chunks;                /* rank 0 if not chunked */
    bool gzip, zstd, bitshuffle; /* at most one */
    int level;
    bool shuffle;
    bool fletcher32;
    bool are_strips; /* of an image, which are too small a model for an output's chunks */
    bool is_virtual; /* the chunks stand for those of other arrays, and no output inherits them */
    bool reads_stretches; /* a long stretch of a chunk can be read without the rest */
} Storage;

#endif
