/* The codecs whose chunk is one buffer of their library: Blosc and LZF. */
#include "core/library.h"
#include "core/sizes.h"
#include "formats/codecs/codec.h"

#include <stddef.h>
#include <string.h>

const Library BLOSC_LIBRARY = {"Blosc", "libblosc.so.1", "libblosc1", "blosc_get_version_string"};
const Library LZF_LIBRARY = {"LZF", "liblzf.so.1", "liblzf1", NULL};

static struct {
    bool loaded;
    int (*validate)(const void *in, size_t bytes, size_t *decoded_bytes);
    int (*decompress)(const void *in, void *out, size_t capacity, int threads);
    int (*compress)(int level, int shuffle, size_t element_size, size_t bytes, const void *in,
                    void *out, size_t capacity, const char *compressor, size_t block_bytes,
                    int threads);
} blosc;

static bool blosc_load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {{"blosc_cbuffer_validate", &blosc.validate},
                                     {"blosc_decompress_ctx", &blosc.decompress},
                                     {"blosc_compress_ctx", &blosc.compress},
                                     {NULL, NULL}};
    if (!blosc.loaded)
        blosc.loaded = library_bind(BLOSC_LIBRARY.file, SYMBOLS);
    return blosc.loaded;
}

static int64_t blosc_decoded_bytes(Coding coding)
{
    /* Some writers leave bytes after the frame, whose header has its length. */
    enum { LENGTH_AT = 12 };
    uint32_t length;
    if (coding.bytes < LENGTH_AT + (int64_t)sizeof length)
        return CODEC_DAMAGED;
    memcpy(&length, coding.in + LENGTH_AT, sizeof length);
    coding.bytes = min64(coding.bytes, length);
    size_t bytes;
    return blosc.validate(coding.in, (size_t)coding.bytes, &bytes) == 0 ? (int64_t)bytes
                                                                        : CODEC_DAMAGED;
}

static int64_t blosc_decode(Coding coding)
{
    /* The library trusts the length in the buffer's own header. */
    int written = blosc_decoded_bytes(coding) < 0
                      ? -1
                      : blosc.decompress(coding.in, coding.out, (size_t)coding.capacity, 1);
    return written < 0 ? CODEC_DAMAGED : written;
}

const Codec BLOSC_CODEC = {CODEC_BLOSC,        "blosc", true, blosc_load, blosc_decode, NULL,
                           blosc_decoded_bytes};

static int64_t blosc_bitshuffle(Coding coding)
{
    enum { SHUFFLE_BITS = 2 };
    int written = blosc.compress((int)coding.parameter[0], SHUFFLE_BITS, coding.parameter[1],
                                 (size_t)coding.bytes, coding.in, coding.out,
                                 (size_t)coding.capacity, "lz4", 0, 1);
    return written > 0 ? written : CODEC_NO_MEMORY;
}

const Codec BLOSC_BITSHUFFLE_CODEC = {
    0, "blosc", true, blosc_load, blosc_decode, blosc_bitshuffle, NULL};

static unsigned (*lzf_decompress)(const void *in, unsigned bytes, void *out, unsigned capacity);

static bool lzf_load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {{"lzf_decompress", &lzf_decompress}, {NULL, NULL}};
    return lzf_decompress || library_bind(LZF_LIBRARY.file, SYMBOLS);
}

static int64_t lzf_decode(Coding coding)
{
    unsigned written = coding.bytes == 0 ? 0
                                         : lzf_decompress(coding.in, (unsigned)coding.bytes,
                                                          coding.out, (unsigned)coding.capacity);
    return written ? (int64_t)written : CODEC_DAMAGED;
}

/* The stream has no length, but the filter's parameters have the chunk's. */
static int64_t lzf_decoded_bytes(Coding coding)
{
    return coding.parameter[2] ? coding.parameter[2] : LARGEST_CODED_CHUNK;
}

const Codec LZF_CODEC = {CODEC_LZF, "lzf", true, lzf_load, lzf_decode, NULL, lzf_decoded_bytes};
