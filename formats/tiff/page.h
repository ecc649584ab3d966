/* How a page's pixels are stored. */
#ifndef FORMATS_TIFF_PAGE_H
#define FORMATS_TIFF_PAGE_H

#include "core/dtype.h"
#include "core/shape.h"
#include "formats/tiff/tags.h"

/* Samples lie in planes of their own or side by side, so the first or the last extent is 1. */
enum { PAGE_PLANE, PAGE_DEPTH, PAGE_ROW, PAGE_COLUMN, PAGE_SAMPLE, PAGE_RANK };

enum { SAMPLE_UINT = 1, SAMPLE_INT, SAMPLE_FLOAT, SAMPLE_VOID, SAMPLE_COMPLEX_INT, SAMPLE_COMPLEX };
enum { PREDICTOR_NONE = 1, PREDICTOR_HORIZONTAL, PREDICTOR_FLOAT };
enum { PHOTOMETRIC_RGB = 2, PHOTOMETRIC_YCBCR = 6 };
enum { COMPRESSION_NONE = 1, COMPRESSION_JPEG = 7, FILL_LOWEST_BIT_FIRST = 2 };

/* The pages of a stack have the same bytes in this. */
typedef struct {
    int64_t extent[PAGE_RANK];
    int64_t strile[PAGE_RANK]; /* the extents of a strip or tile */
    int64_t is_tiled, bits, sample_format, compression, predictor, fill_order;
    int64_t photometric, is_subsampled, extra_samples, first_extra_sample;
} PageLayout;

/* Where a strip or tile lies. One that was never written has no bytes. */
typedef struct {
    int64_t offset, bytes;
} Place;

/* Loads the directory, and reads its layout, whose sizes then fit in 63 bits. */
bool page_read_layout(Directory directory, PageLayout *layout, Error *error);

/* DTYPE_NONE if gpuproc has none for its samples. */
DType page_dtype(const PageLayout *layout);

int64_t page_elements(const PageLayout *layout);
int64_t page_striles(const PageLayout *layout);

/* Of a row of a strile, before any bits are unpacked. */
int64_t page_row_bytes(const PageLayout *layout);

/* What a strile holds once it is decompressed. The last strip of a plane may be short. */
int64_t page_strile_bytes(const PageLayout *layout, int64_t strile);

/* In the directory that is loaded. Fails unless the file holds it, and it may be long enough. */
bool page_find_strile(TiffFile *file, const PageLayout *layout, int64_t strile, Place *place,
                      Error *error);

/* Checks every strile of the directory that is loaded, and raises `largest` to the most bytes of
 * any. Sets `plain` to where the elements lie, if they do so as in a raw file, and else to 0. */
bool page_survey(TiffFile *file, const PageLayout *layout, int64_t *plain, int64_t *largest,
                 Error *error);

#endif
