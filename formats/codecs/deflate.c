/* A zlib stream, through libdeflate, which is about twice as fast, or else zlib. */
#include "core/library.h"
#include "formats/codecs/codec.h"

#include <zlib.h>

const Library DEFLATE_LIBRARY = {"libdeflate", "libdeflate.so.0", "libdeflate0", NULL};

static struct {
    bool loaded;
    void *(*new_decompressor)(void);
    int (*decompress)(void *decompressor, const void *in, size_t bytes, void *out, size_t capacity,
                      size_t *written);
    void (*free_decompressor)(void *decompressor);
    void *(*new_compressor)(int level);
    size_t (*compress)(void *compressor, const void *in, size_t bytes, void *out, size_t capacity);
    void (*free_compressor)(void *compressor);
} fast;

static bool load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {
        {"libdeflate_alloc_decompressor", &fast.new_decompressor},
        {"libdeflate_zlib_decompress", &fast.decompress},
        {"libdeflate_free_decompressor", &fast.free_decompressor},
        {"libdeflate_alloc_compressor", &fast.new_compressor},
        {"libdeflate_zlib_compress", &fast.compress},
        {"libdeflate_free_compressor", &fast.free_compressor},
        {NULL, NULL},
    };
    if (!fast.loaded)
        fast.loaded = library_bind(DEFLATE_LIBRARY.file, SYMBOLS);
    return true;
}

static int64_t decode(Coding coding)
{
    void *decompressor = fast.loaded ? fast.new_decompressor() : NULL;
    if (decompressor) {
        size_t written;
        int status = fast.decompress(decompressor, coding.in, (size_t)coding.bytes, coding.out,
                                     (size_t)coding.capacity, &written);
        fast.free_decompressor(decompressor);
        return status == 0 ? (int64_t)written : CODEC_DAMAGED;
    }
    uLongf written = (uLongf)coding.capacity;
    int status = uncompress(coding.out, &written, coding.in, (uLong)coding.bytes);
    return status == Z_OK          ? (int64_t)written
           : status == Z_MEM_ERROR ? CODEC_NO_MEMORY
                                   : CODEC_DAMAGED;
}

static int64_t encode(Coding coding)
{
    int level = (int)coding.parameter[0];
    void *compressor = fast.loaded ? fast.new_compressor(level) : NULL;
    uLongf written = 0;
    if (compressor) {
        written = fast.compress(compressor, coding.in, (size_t)coding.bytes, coding.out,
                                (size_t)coding.capacity);
        fast.free_compressor(compressor);
    }
    if (written > 0)
        return (int64_t)written;
    written = (uLongf)coding.capacity;
    int status = compress2(coding.out, &written, coding.in, (uLong)coding.bytes, level);
    return status == Z_OK ? (int64_t)written : CODEC_NO_MEMORY;
}

const Codec DEFLATE_CODEC = {CODEC_DEFLATE, "gzip", true, load, decode, encode, NULL};
