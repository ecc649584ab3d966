/* A directory's tags as they are stored. libtiff drops a second description, mends wrong counts,
 * and hands out private tags differently in each version. Mishaps show in tiff_file_check. */
#ifndef FORMATS_TIFF_TAGS_H
#define FORMATS_TIFF_TAGS_H

#include "formats/tiff/file.h"

enum {
    TAG_SUBFILE_TYPE = 254,
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS = 258,
    TAG_COMPRESSION = 259,
    TAG_PHOTOMETRIC = 262,
    TAG_FILL_ORDER = 266,
    TAG_DESCRIPTION = 270,
    TAG_STRIP_OFFSETS = 273,
    TAG_SAMPLES = 277,
    TAG_ROWS_PER_STRIP = 278,
    TAG_STRIP_BYTES = 279,
    TAG_PLANAR = 284,
    TAG_SOFTWARE = 305,
    TAG_PREDICTOR = 317,
    TAG_TILE_WIDTH = 322,
    TAG_TILE_HEIGHT = 323,
    TAG_TILE_OFFSETS = 324,
    TAG_TILE_BYTES = 325,
    TAG_SUBDIRECTORIES = 330,
    TAG_EXTRA_SAMPLES = 338,
    TAG_SAMPLE_FORMAT = 339,
    TAG_SUBSAMPLING = 530,
    TAG_DEPTH = 32997,
    TAG_TILE_DEPTH = 32998,
    TAG_GDAL_NODATA = 42113,
};

typedef struct {
    TiffFile *file;
    int64_t offset;
} Directory;

/* All zeros if the directory lacks it. */
typedef struct {
    TiffFile *file;
    int size; /* of each value */
    int64_t count, offset;
} Tag;

Directory directory_first(TiffFile *file);

/* Its offset is 0 after the last. */
Directory directory_next(Directory directory);

/* `repeat` is 0 for the first tag with this code. */
Tag directory_tag(Directory directory, int code, int repeat);

/* Value number `index` as an unsigned integer, if it has so many. */
int64_t tag_number(Tag tag, int64_t index, int64_t otherwise);

/* Sets `text` to its bytes, without the blanks and zeros around them. */
void tag_text(Tag tag, Text *text);

#endif
