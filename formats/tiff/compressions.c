#include "formats/tiff/compressions.h"

#include "core/sizes.h"
#include "formats/chunks/storage.h"
#include "formats/codecs/codec.h"

#include <inttypes.h>
#include <string.h>

enum { COMPRESSION_PACKBITS = 32773, COMPRESSION_WEBP = 50001 };
enum { TAG_JPEG_COLOUR_MODE = 65538, JPEG_AS_RGB = 1 }; /* libtiff's own */

/* libtiff takes a deflated strip that is too long for a whole one, so those are ours. */
static const Compression COMPRESSIONS[] = {
    {COMPRESSION_NONE, "none", UNDONE_BY_CHAIN, 0, 1},
    {2, "ccitt-rle", UNDONE_AS_IMAGE, 0, 0},
    {3, "ccitt-fax3", UNDONE_AS_IMAGE, 0, 0},
    {4, "ccitt-fax4", UNDONE_AS_IMAGE, 0, 0},
    {5, "lzw", UNDONE_AS_BYTES, 0, 4096},
    {6, "old-style jpeg", UNDONE_NEVER, 0, 0},
    {COMPRESSION_JPEG, "jpeg", UNDONE_AS_IMAGE, 0, 0},
    {8, "deflate", UNDONE_BY_CHAIN, CODEC_DEFLATE, BEST_GZIP_RATIO},
    {COMPRESSION_PACKBITS, "packbits", UNDONE_AS_BYTES, 0, 64},
    {32946, "deflate", UNDONE_BY_CHAIN, CODEC_DEFLATE, BEST_GZIP_RATIO},
    {33003, "jpeg2000", UNDONE_NEVER, 0, 0},
    {33005, "jpeg2000", UNDONE_NEVER, 0, 0},
    {34712, "jpeg2000", UNDONE_NEVER, 0, 0},
    {34887, "lerc", UNDONE_NEVER, 0, 0},
    {34925, "lzma", UNDONE_AS_BYTES, 0, 8192},
    {34926, "zstd", UNDONE_BY_CHAIN, CODEC_ZSTD, BEST_ZSTD_RATIO},
    {34933, "png", UNDONE_NEVER, 0, 0},
    {34934, "jpegxr", UNDONE_NEVER, 0, 0},
    {50000, "zstd", UNDONE_BY_CHAIN, CODEC_ZSTD, BEST_ZSTD_RATIO},
    {COMPRESSION_WEBP, "webp", UNDONE_AS_IMAGE, 0, 0},
    {50002, "jpegxl", UNDONE_NEVER, 0, 0},
    {52546, "jpegxl", UNDONE_NEVER, 0, 0},
    {65000, "eer", UNDONE_NEVER, 0, 0},
    {65001, "eer", UNDONE_NEVER, 0, 0},
    {65002, "eer", UNDONE_NEVER, 0, 0},
};

Compression compression_find(int64_t number)
{
    for (int i = 0; i < COUNT_OF(COMPRESSIONS); i++)
        if (COMPRESSIONS[i].number == number)
            return COMPRESSIONS[i];
    return (Compression){0};
}

/* For any others, tifffile guesses at colour spaces or has decoders that libtiff lacks. */
static bool has_usual_pixels(const PageLayout *layout)
{
    int64_t samples = layout->extent[PAGE_SAMPLE];
    bool is_colour =
        layout->photometric == PHOTOMETRIC_RGB || layout->photometric == PHOTOMETRIC_YCBCR;
    if (layout->sample_format != SAMPLE_UINT || layout->strile[PAGE_DEPTH] > 1)
        return false;
    if (layout->compression == COMPRESSION_JPEG)
        return layout->bits == 8 && (samples == 1 ? layout->photometric != PHOTOMETRIC_YCBCR
                                                  : samples == 3 && is_colour);
    if (layout->compression == COMPRESSION_WEBP)
        return layout->bits == 8 && !layout->is_subsampled;
    return layout->bits == 1 && samples == 1;
}

bool compression_check(const PageLayout *layout, const char *label, Error *error)
{
    Compression own = compression_find(layout->compression);
    if (own.undoing == UNDONE_NEVER)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: has TIFF compression %" PRId64 " (%s), which gpuproc cannot decode; save "
                    "it with deflate, zstd or LZW",
                    label, layout->compression, own.name ? own.name : "unknown");
    if (own.undoing != UNDONE_BY_CHAIN && !libtiff.has_codec((uint16_t)own.number))
        return fail(error, ERROR_UNAVAILABLE, "%s: needs %s, which this libtiff was built without",
                    label, own.name);
    const Library *missing = codec_missing_library(own.codec, NULL);
    if (missing)
        return fail(error, ERROR_UNAVAILABLE, "%s: its %s compression needs %s; install %s", label,
                    own.name, missing->file, missing->package);
    if (own.undoing == UNDONE_AS_IMAGE && !has_usual_pixels(layout))
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: gpuproc cannot decode %s with %" PRId64 " samples of %" PRId64
                    " bits and photometric interpretation %" PRId64,
                    label, own.name, layout->extent[PAGE_SAMPLE] * layout->extent[PAGE_PLANE],
                    layout->bits, layout->photometric);
    return !layout->is_subsampled || layout->compression == COMPRESSION_JPEG ||
           fail(error, ERROR_DATA, "%s: has subsampled chroma, which is read only in JPEG", label);
}

bool compression_undo(TiffFile *file, const PageLayout *layout, int64_t strile, uint8_t *in,
                      int64_t bytes, uint8_t *out, Error *error)
{
    Compression own = compression_find(layout->compression);
    bool is_jpeg = own.number == COMPRESSION_JPEG;
    if (is_jpeg && layout->photometric == PHOTOMETRIC_RGB && layout->extent[PAGE_SAMPLE] > 1 &&
        bytes > 10 && memcmp(in + 6, "JFIF", 4) == 0)
        return fail(error, ERROR_DATA, "%s: its tags say RGB, but its JPEG data says YCbCr",
                    file->label);
    if (is_jpeg)
        libtiff.set_field(file->tiff, TAG_JPEG_COLOUR_MODE, JPEG_AS_RGB);
    if (own.undoing == UNDONE_AS_BYTES)
        libtiff.set_field(file->tiff, TAG_BITS, 8);
    if (own.undoing == UNDONE_AS_BYTES && own.number != COMPRESSION_PACKBITS)
        libtiff.set_field(file->tiff, TAG_PREDICTOR, PREDICTOR_NONE);
    file->complaint[0] = '\0';
    file->has_erred = false;
    bool undone = libtiff.decode(file->tiff, (uint32_t)strile, in, bytes, out,
                                 page_strile_bytes(layout, strile));
    /* The decoders of images paint over damage, and only warn. */
    undone &= !(own.undoing == UNDONE_AS_IMAGE ? file->complaint[0] : file->has_erred);
    return tiff_file_check(file, error) &&
           (undone ||
            fail(error, ERROR_DATA, "%s: cannot read: a %s of %s data is damaged: %s", file->label,
                 layout->is_tiled ? "tile" : "strip", own.name, file->complaint));
}
