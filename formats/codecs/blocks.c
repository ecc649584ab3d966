/* The codecs whose chunk is a header and blocks: LZ4 and bitshuffle. The header has the decoded
 * bytes of all and of a block, and each block starts with its own length; all are big-endian. */
#include "core/library.h"
#include "core/sizes.h"
#include "formats/codecs/codec.h"
#include "formats/codecs/shuffle.h"

#include <stdlib.h>
#include <string.h>

enum { TOTAL_BYTES = 8, LENGTH_BYTES = 4 };
enum { ELEMENT_SIZE = 2, BLOCK_ELEMENTS, INNER_CODEC }; /* bitshuffle's parameters */
enum { INNER_NONE = 0, INNER_LZ4 = 2, INNER_ZSTD = 3 };
enum { DEFAULT_BLOCK_BYTES = 8192, FEWEST_BLOCK_ELEMENTS = 128 };

const Library LZ4_LIBRARY = {"LZ4", "liblz4.so.1", "liblz4-1", "LZ4_versionString"};

static int (*lz4_decompress)(const void *in, void *out, int bytes, int capacity);
static int (*lz4_compress)(const void *in, void *out, int bytes, int capacity);

static bool lz4_load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {{"LZ4_compress_default", &lz4_compress},
                                     {"LZ4_decompress_safe", &lz4_decompress},
                                     {NULL, NULL}};
    return lz4_decompress || library_bind(LZ4_LIBRARY.file, SYMBOLS);
}

/* Moves past the bytes that continue a length, if it has filled its half of the token. */
static size_t take_lz4_length(const uint8_t **at, size_t length)
{
    for (bool goes_on = length == 15; goes_on; ++*at) {
        length += **at;
        goes_on = **at == UINT8_MAX;
    }
    return length;
}

/* Whether the block decodes to exactly `wanted` bytes. The format forbids a match at distance 0,
 * but the library makes zeros of it. So the sequences that it has found whole are walked again. */
static bool lz4_decode_block(const uint8_t *in, int64_t length, uint8_t *out, int64_t wanted)
{
    if (lz4_decompress(in, out, (int)length, (int)wanted) != wanted)
        return false;
    for (const uint8_t *end = in + length;;) {
        uint8_t token = *in++;
        size_t literals = take_lz4_length(&in, token >> 4);
        in += literals;
        if (end - in < 2)
            return true;
        if (in[0] == 0 && in[1] == 0)
            return false;
        in += 2;
        take_lz4_length(&in, token & 15);
    }
}

/* Moves past `bytes` of the input and returns them, or NULL if there are not so many. */
static const uint8_t *take(Coding *coding, int64_t bytes)
{
    if (bytes < 0 || bytes > coding->bytes)
        return NULL;
    coding->in += bytes;
    coding->bytes -= bytes;
    return coding->in - bytes;
}

/* Negative if the input ends first. */
static int64_t take_number(Coding *coding, int bytes)
{
    const uint8_t *digits = take(coding, bytes);
    uint64_t number = 0;
    for (int i = 0; digits && i < bytes; i++)
        number = number << 8 | digits[i];
    return digits && number <= INT64_MAX ? (int64_t)number : CODEC_DAMAGED;
}

static int64_t stated_bytes(Coding coding)
{
    return take_number(&coding, TOTAL_BYTES);
}

static int64_t lz4_decode(Coding coding)
{
    int64_t total = take_number(&coding, TOTAL_BYTES);
    int64_t block = take_number(&coding, LENGTH_BYTES);
    if (total < 0 || total > coding.capacity || block <= 0)
        return CODEC_DAMAGED;
    for (int64_t at = 0; at < total; at += block) {
        int64_t wanted = min64(block, total - at);
        int64_t length = take_number(&coding, LENGTH_BYTES);
        const uint8_t *packed = take(&coding, length);
        /* A block that did not shrink is stored as it was. */
        if (packed && length == wanted)
            memcpy(coding.out + at, packed, (size_t)wanted);
        else if (!packed || !lz4_decode_block(packed, length, coding.out + at, wanted))
            return CODEC_DAMAGED;
    }
    return total;
}

const Codec LZ4_CODEC = {CODEC_LZ4, "lz4", true, lz4_load, lz4_decode, NULL, stated_bytes};

static int64_t lz4_block_decode(Coding coding)
{
    int32_t total;
    const uint8_t *stated = take(&coding, sizeof total);
    if (!stated)
        return CODEC_DAMAGED;
    memcpy(&total, stated, sizeof total);
    return total >= 0 && total <= coding.capacity &&
                   lz4_decode_block(coding.in, coding.bytes, coding.out, total)
               ? total
               : CODEC_DAMAGED;
}

const Codec LZ4_BLOCK_CODEC = {0, "lz4", true, lz4_load, lz4_block_decode, NULL, NULL};

const Library *bitshuffle_library(const unsigned *parameter)
{
    unsigned inner = parameter[INNER_CODEC];
    return inner == INNER_LZ4 ? &LZ4_LIBRARY : inner == INNER_ZSTD ? &ZSTD_LIBRARY : NULL;
}

static bool bitshuffle_load(const unsigned *parameter)
{
    unsigned inner = parameter[INNER_CODEC];
    return inner == INNER_NONE || (inner == INNER_LZ4 && lz4_load(parameter)) ||
           (inner == INNER_ZSTD && ZSTD_CODEC.load(parameter));
}

static bool take_planes(Coding *coding, uint8_t *planes, int64_t bytes)
{
    unsigned inner = coding->parameter[INNER_CODEC];
    int64_t length = inner == INNER_NONE ? bytes : take_number(coding, LENGTH_BYTES);
    const uint8_t *packed = take(coding, length);
    if (!packed)
        return false;
    if (inner == INNER_LZ4)
        return lz4_decode_block(packed, length, planes, bytes);
    if (inner == INNER_ZSTD)
        return ZSTD_CODEC.decode((Coding){NULL, packed, length, planes, bytes, NULL}) == bytes;
    memcpy(planes, packed, (size_t)bytes);
    return true;
}

static int64_t bitshuffle_decoded_bytes(Coding coding)
{
    return coding.parameter[INNER_CODEC] == INNER_NONE ? coding.bytes : stated_bytes(coding);
}

static int64_t default_block(int64_t size)
{
    return max64(DEFAULT_BLOCK_BYTES / size / 8 * 8, FEWEST_BLOCK_ELEMENTS);
}

static int64_t bitshuffle_decode(Coding coding)
{
    int64_t size = coding.parameter[ELEMENT_SIZE];
    int64_t total = bitshuffle_decoded_bytes(coding);
    if (size == 0 || total < 0 || total > coding.capacity || total % size != 0)
        return CODEC_DAMAGED;
    int64_t block = coding.parameter[BLOCK_ELEMENTS];
    if (coding.parameter[INNER_CODEC] != INNER_NONE) {
        take(&coding, TOTAL_BYTES);
        block = take_number(&coding, LENGTH_BYTES) / size;
    }
    if (block == 0)
        block = default_block(size);
    if (block < 0 || block % 8 != 0)
        return CODEC_DAMAGED;
    /* The last few elements, which fill no byte of a plane, are stored as they are. */
    int64_t shuffled = total / size / 8 * 8;
    int64_t block_bytes = min64(block, shuffled) * size;
    uint8_t *planes = malloc((size_t)(2 * block_bytes + 1));
    if (!planes)
        return CODEC_NO_MEMORY;
    bool whole = true;
    for (int64_t at = 0; whole && at < shuffled; at += block) {
        int64_t count = min64(block, shuffled - at);
        whole = take_planes(&coding, planes, count * size);
        if (whole)
            unshuffle_bits(coding.out + at * size, planes, planes + block_bytes, count, size);
    }
    free(planes);
    const uint8_t *rest = whole ? take(&coding, total - shuffled * size) : NULL;
    if (rest)
        memcpy(coding.out + shuffled * size, rest, (size_t)(total - shuffled * size));
    return rest ? total : CODEC_DAMAGED;
}

bool chain_suits_coded_box(const CodecChain *chain, int size)
{
    const unsigned *parameter = chain->parameter[0];
    return chain->length == 1 && chain->codec[0] == &BITSHUFFLE_CODEC &&
           parameter[INNER_CODEC] == INNER_LZ4 && parameter[ELEMENT_SIZE] == (unsigned)size &&
           size <= (int)sizeof(uint64_t) &&
           parameter[BLOCK_ELEMENTS] <= LARGEST_BLOCK / (unsigned)size;
}

/* Moves past the header. Returns the bytes of a block, or 0 as bitshuffle_count_blocks does. */
static int64_t take_header(Coding *coding, int64_t bytes, int size)
{
    if (take_number(coding, TOTAL_BYTES) != bytes)
        return 0;
    int64_t stated = take_number(coding, LENGTH_BYTES);
    int64_t block = stated / size ? stated / size : default_block(size);
    return stated >= 0 && block % BITSHUFFLE_GROUP == 0 && block * size <= LARGEST_BLOCK
               ? block * size
               : 0;
}

int64_t bitshuffle_count_blocks(const uint8_t *chunk, int64_t length, int64_t bytes, int size)
{
    int64_t block = take_header(&(Coding){.in = chunk, .bytes = length}, bytes, size);
    int64_t rest = bytes % (BITSHUFFLE_GROUP * size);
    return block ? divide_up(bytes - rest, block) + (rest > 0) : 0;
}

bool bitshuffle_list_blocks(const uint8_t *coded, CodedBlock whole, int size, CodedBlock *table)
{
    Coding coding = {.in = coded + whole.from, .bytes = whole.length};
    int64_t block = take_header(&coding, whole.bytes, size);
    int64_t shuffled = whole.bytes - whole.bytes % (int64_t)(BITSHUFFLE_GROUP * size);
    for (int64_t at = 0, bytes; at < whole.bytes; at += bytes) {
        bytes = at < shuffled ? min64(block, shuffled - at) : whole.bytes - at;
        int64_t length = at < shuffled ? take_number(&coding, LENGTH_BYTES) : bytes;
        const uint8_t *packed = take(&coding, length);
        if (!packed || length > LONGEST_CODED_BLOCK)
            return false;
        *table++ = (CodedBlock){(uint32_t)(packed - coded), (uint32_t)length,
                                (uint32_t)(whole.to + at), (uint32_t)bytes};
    }
    return true;
}

void bitshuffle_parameters(int size, unsigned parameter[BITSHUFFLE_PARAMETERS])
{
    /* The first two are the version of the filter whose format this is. */
    unsigned own[] = {0, 4, [ELEMENT_SIZE] = (unsigned)size, [INNER_CODEC] = INNER_LZ4};
    memcpy(parameter, own, sizeof own);
}

static uint8_t *put_number(uint8_t *out, int64_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        out[i] = (uint8_t)(number >> 8 * (bytes - 1 - i));
    return out + bytes;
}

/* Only with LZ4, and in blocks of the default size, which the header states. */
static int64_t bitshuffle_encode(Coding coding)
{
    int64_t size = coding.parameter[ELEMENT_SIZE];
    if (coding.parameter[INNER_CODEC] != INNER_LZ4 || size == 0 || coding.bytes % size != 0 ||
        default_block(size) * size > DEFAULT_BLOCK_BYTES)
        return CODEC_DAMAGED;
    int64_t block = default_block(size);
    int64_t shuffled = coding.bytes / size / 8 * 8;
    uint8_t planes[2][DEFAULT_BLOCK_BYTES];
    uint8_t *out = put_number(coding.out, coding.bytes, TOTAL_BYTES);
    out = put_number(out, block * size, LENGTH_BYTES);
    for (int64_t at = 0; at < shuffled; at += block) {
        int64_t count = min64(block, shuffled - at);
        shuffle_bits(planes[0], coding.in + at * size, planes[1], count, size);
        int length = lz4_compress(planes[0], out + LENGTH_BYTES, (int)(count * size),
                                  (int)(coding.out + coding.capacity - out) - LENGTH_BYTES);
        out = put_number(out, length, LENGTH_BYTES) + length;
    }
    out = mempcpy(out, coding.in + shuffled * size, (size_t)(coding.bytes - shuffled * size));
    return out - coding.out;
}

const Codec BITSHUFFLE_CODEC = {CODEC_BITSHUFFLE,        "bitshuffle",      true,
                                bitshuffle_load,         bitshuffle_decode, bitshuffle_encode,
                                bitshuffle_decoded_bytes};
