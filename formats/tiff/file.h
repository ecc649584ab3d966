/* A TIFF file as libtiff has it open, for one thread at a time. */
#ifndef FORMATS_TIFF_FILE_H
#define FORMATS_TIFF_FILE_H

#include "core/text.h"
#include "formats/files/input.h"

enum { MOST_TAG_BYTES = 32 << 20 }; /* for one page */

/* What is called elsewhere. A `strile` is a strip or a tile, counted within its page. */
typedef struct {
    int (*get_field)(void *tiff, uint32_t tag, ...);
    int (*set_field)(void *tiff, uint32_t tag, ...);
    int (*is_tiled)(void *tiff);
    uint64_t (*strile_offset)(void *tiff, uint32_t strile, int *failed);
    uint64_t (*strile_bytes)(void *tiff, uint32_t strile, int *failed);
    int (*has_codec)(uint16_t compression);
    int (*decode)(void *tiff, uint32_t strile, void *in, int64_t bytes, void *out, int64_t wanted);
    void (*reverse_bits)(uint8_t *data, int64_t bytes);
} Libtiff;

/* Bound once a file has been opened. */
extern Libtiff libtiff;

typedef struct TiffFile TiffFile;

struct TiffFile {
    void *tiff;
    const Input *input;
    const char *label;
    Extent extent;
    bool is_big_endian;
    int offset_bytes;  /* 4, or 8 in BigTIFF */
    int64_t directory; /* where the one lies that libtiff has loaded; or 0 */
    int64_t tag_bytes; /* that loading it took */

    /* The first mishap in reading stays, for tiff_file_check. */
    int cause; /* an errno */
    bool ended_early, has_huge_tags;
    char complaint[200]; /* libtiff's first error, or else warning, since this was emptied */
    bool has_erred;      /* it is an error */

    int64_t position; /* libtiff's */
    bool is_loading;
    int64_t window_start, window_bytes;
    uint8_t window[2048]; /* a directory and its values mostly take one read */
};

/* Borrows the input and the label. Fails with ERROR_UNAVAILABLE without libtiff. */
TiffFile *tiff_file_open(const Input *input, const char *label, Error *error);

/* Accepts NULL. */
void tiff_file_close(TiffFile *file);

/* Has libtiff load the directory at this offset, unless it has. */
bool tiff_file_load(TiffFile *file, int64_t directory, Error *error);

/* These give zeros where they fail. A number has the file's byte order, and at most INT64_MAX / 2.
 */
bool tiff_file_read(TiffFile *file, void *data, int64_t bytes, int64_t offset);
int64_t tiff_file_number(TiffFile *file, int bytes, int64_t offset);

/* Fails if any read has, by us or by libtiff. */
bool tiff_file_check(const TiffFile *file, Error *error);

/* Fails, saying that the file is truncated, unless it holds these bytes. */
bool tiff_file_holds(const TiffFile *file, int64_t bytes, int64_t offset, Error *error);

#endif
