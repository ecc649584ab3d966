/* A zlib stream or a gzip member, through libdeflate, which is about twice as fast, or else zlib.
 */
#include "core/library.h"
#include "formats/codecs/codec.h"
#include "formats/codecs/deflate_noise.h"

#include <string.h>
#include <zlib.h>

const Library DEFLATE_LIBRARY = {"libdeflate", "libdeflate.so.0", "libdeflate0", NULL};

typedef enum { ZLIB, GZIP, FRAMINGS } Framing;

/* How zlib is told the framing. */
static const int WINDOW_BITS[] = {[ZLIB] = MAX_WBITS, [GZIP] = MAX_WBITS + 16};

static struct {
    bool loaded;
    void *(*new_decompressor)(void);
    int (*decompress[FRAMINGS])(void *decompressor, const void *in, size_t bytes, void *out,
                                size_t capacity, size_t *written);
    void (*free_decompressor)(void *decompressor);
    void *(*new_compressor)(int level);
    size_t (*compress)(void *compressor, const void *in, size_t bytes, void *out, size_t capacity);
    uint32_t (*checksum[FRAMINGS])(uint32_t sum, const void *in, size_t bytes);
    void (*free_compressor)(void *compressor);
} fast;

static bool load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {
        {"libdeflate_alloc_decompressor", &fast.new_decompressor},
        {"libdeflate_zlib_decompress", &fast.decompress[ZLIB]},
        {"libdeflate_gzip_decompress", &fast.decompress[GZIP]},
        {"libdeflate_free_decompressor", &fast.free_decompressor},
        {"libdeflate_alloc_compressor", &fast.new_compressor},
        {"libdeflate_deflate_compress", &fast.compress},
        {"libdeflate_adler32", &fast.checksum[ZLIB]},
        {"libdeflate_crc32", &fast.checksum[GZIP]},
        {"libdeflate_free_compressor", &fast.free_compressor},
        {NULL, NULL},
    };
    if (!fast.loaded)
        fast.loaded = library_bind(DEFLATE_LIBRARY.file, SYMBOLS);
    return true;
}

static z_stream stream_of(Coding coding)
{
    return (z_stream){.next_in = (Bytef *)coding.in,
                      .avail_in = (uInt)coding.bytes,
                      .next_out = coding.out,
                      .avail_out = (uInt)coding.capacity};
}

static int64_t decode(Coding coding, Framing framing)
{
    void *decompressor = fast.loaded ? fast.new_decompressor() : NULL;
    if (decompressor) {
        size_t written;
        int status = fast.decompress[framing](decompressor, coding.in, (size_t)coding.bytes,
                                              coding.out, (size_t)coding.capacity, &written);
        fast.free_decompressor(decompressor);
        return status == 0 ? (int64_t)written : CODEC_DAMAGED;
    }
    z_stream stream = stream_of(coding);
    if (inflateInit2(&stream, WINDOW_BITS[framing]) != Z_OK)
        return CODEC_NO_MEMORY;
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return status == Z_STREAM_END  ? (int64_t)stream.total_out
           : status == Z_MEM_ERROR ? CODEC_NO_MEMORY
                                   : CODEC_DAMAGED;
}

/* Frames ISA-L's blocks and libdeflate's. Returns 0 if it cannot. */
static int64_t encode_fast(Coding coding, Framing framing, int level)
{
    static const uint8_t HEADER[FRAMINGS][10] = {
        [ZLIB] = {0x78, 0x5e}, [GZIP] = {0x1f, 0x8b, Z_DEFLATED, [9] = 0xff}};
    /* Those of libdeflate that search about as far as zlib's. */
    static const int LEVELS[Z_BEST_COMPRESSION + 1] = {0, 2, 3, 4, 4, 6, 7, 8, 9, 9};
    int64_t at = framing == ZLIB ? 2 : 10;
    memcpy(coding.out, HEADER[framing], (size_t)at);
    Deflated start = deflate_noise(coding.in, coding.bytes, level, coding.out + at);
    at += start.written;
    void *compressor = fast.new_compressor(start.taken == coding.bytes ? 0 : LEVELS[level]);
    if (!compressor)
        return 0;
    uint32_t sum = fast.checksum[framing](framing == ZLIB, coding.in, (size_t)coding.bytes);
    uint32_t trailer[] = {framing == ZLIB ? __builtin_bswap32(sum) : sum, (uint32_t)coding.bytes};
    size_t trailing = framing == ZLIB ? sizeof sum : sizeof trailer;
    size_t rest =
        fast.compress(compressor, coding.in + start.taken, (size_t)(coding.bytes - start.taken),
                      coding.out + at, (size_t)(coding.capacity - at) - trailing);
    fast.free_compressor(compressor);
    memcpy(coding.out + at + rest, trailer, trailing);
    return rest > 0 ? at + (int64_t)(rest + trailing) : 0;
}

static int64_t encode(Coding coding, Framing framing)
{
    enum { USUAL_MEMORY_LEVEL = 8 };
    int level = (int)coding.parameter[0];
    int64_t written = fast.loaded && coding.parameter[0] <= Z_BEST_COMPRESSION
                          ? encode_fast(coding, framing, level)
                          : 0;
    if (written > 0)
        return written;
    z_stream stream = stream_of(coding);
    if (deflateInit2(&stream, level, Z_DEFLATED, WINDOW_BITS[framing], USUAL_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return CODEC_NO_MEMORY;
    int status = deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return status == Z_STREAM_END ? (int64_t)stream.total_out : CODEC_NO_MEMORY;
}

static int64_t zlib_decode(Coding coding)
{
    return decode(coding, ZLIB);
}

static int64_t zlib_encode(Coding coding)
{
    return encode(coding, ZLIB);
}

static int64_t gzip_decode(Coding coding)
{
    return decode(coding, GZIP);
}

static int64_t gzip_encode(Coding coding)
{
    return encode(coding, GZIP);
}

const Codec DEFLATE_CODEC = {CODEC_DEFLATE, "gzip", true, load, zlib_decode, zlib_encode, NULL};
const Codec GZIP_CODEC = {0, "gzip", true, load, gzip_decode, gzip_encode, NULL};
