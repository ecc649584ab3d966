/* TIFF's compressions, and who undoes each. */
#ifndef FORMATS_TIFF_COMPRESSIONS_H
#define FORMATS_TIFF_COMPRESSIONS_H

#include "formats/tiff/page.h"

typedef enum {
    UNDONE_NEVER,
    UNDONE_BY_CHAIN, /* by `codec`, if it needs any */
    UNDONE_AS_BYTES, /* by libtiff, which must leave their order and the predictor alone */
    UNDONE_AS_IMAGE, /* by libtiff, to whole pixels */
} Undoing;

typedef struct {
    int64_t number;
    const char *name; /* NULL if it is unknown */
    Undoing undoing;
    int codec;
    int64_t best_ratio; /* no data shrinks further; 0 if there is no such bound */
} Compression;

Compression compression_find(int64_t number);

/* Fails, naming the cause, unless such pages can be decoded to what tifffile gives. */
bool compression_check(const PageLayout *layout, const char *label, Error *error);

/* Has libtiff undo a strile of the directory that is loaded, to page_strile_bytes. */
bool compression_undo(TiffFile *file, const PageLayout *layout, int64_t strile, uint8_t *in,
                      int64_t bytes, uint8_t *out, Error *error);

#endif
