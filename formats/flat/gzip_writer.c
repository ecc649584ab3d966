#include "formats/flat/gzip_writer.h"

#include "formats/codecs/codec.h"
#include "formats/codecs/crc32.h"
#include "formats/codecs/deflate_noise.h"

#define ZLIB_CONST
#include <zlib.h>

void gzip_add_header(Text *out)
{
    /* Deflate, no name, no time, Unix. */
    static const unsigned char HEADER[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    text_add_bytes(out, HEADER, sizeof HEADER);
}

void gzip_add_trailer(Text *out, GzipTotals totals)
{
    static const unsigned char EMPTY_FINAL_BLOCK[] = {3, 0};
    uint32_t fields[] = {totals.checksum, (uint32_t)totals.length};
    text_add_bytes(out, EMPTY_FINAL_BLOCK, sizeof EMPTY_FINAL_BLOCK);
    text_add_bytes(out, fields, sizeof fields);
}

GzipTotals gzip_add_piece(Text *out, const void *data, int64_t bytes, int level)
{
    enum { MEMORY_LEVEL = 8, FLUSH_MARKER_BYTES = 16 };
    uint8_t *first = (uint8_t *)text_reserve(out, (size_t)codec_bound(bytes));
    Deflated start = first ? deflate_noise(data, bytes, level, first) : (Deflated){0};
    if (first)
        text_advance(out, (size_t)start.written);
    z_stream deflater = {.next_in = (const Bytef *)data + start.taken,
                         .avail_in = (uInt)(bytes - start.taken)};
    if (deflateInit2(&deflater, level, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
        out->failed = true;
        return (GzipTotals){0};
    }
    size_t room = deflateBound(&deflater, deflater.avail_in) + FLUSH_MARKER_BYTES;
    deflater.next_out = (Bytef *)text_reserve(out, room);
    deflater.avail_out = (uInt)room;
    /* A sync flush ends on a byte boundary, so pieces can be laid end to end. */
    if (deflater.next_out && deflate(&deflater, Z_SYNC_FLUSH) == Z_OK && deflater.avail_out > 0)
        text_advance(out, room - deflater.avail_out);
    else
        out->failed = true;
    deflateEnd(&deflater);
    return (GzipTotals){crc32_extend(0, data, bytes), bytes};
}

GzipTotals gzip_join(GzipTotals first, GzipTotals second)
{
    return (GzipTotals){(uint32_t)crc32_combine(first.checksum, second.checksum, second.length),
                        first.length + second.length};
}
