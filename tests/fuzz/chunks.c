/* Decodes a stored chunk by any chain of codecs, and encodes the same bytes and decodes them again.
 * The codecs' libraries have no sanitizers, so buffers end at a page that cannot be touched. */
#include "core/sizes.h"
#include "formats/codecs/codec.h"
#include "tests/fuzz/support.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool is_refused(int64_t outcome)
{
    return outcome == CODEC_DAMAGED || outcome == CODEC_WRONG_CHECKSUM;
}

enum { GIVEN_PARAMETERS = 5, ROOM = 1 << 17 };

static const int IDS[] = {CODEC_DEFLATE, CODEC_SHUFFLE, CODEC_FLETCHER32, CODEC_LZF,
                          CODEC_BLOSC,   CODEC_LZ4,     CODEC_BITSHUFFLE, CODEC_ZSTD};

/* Buffer 0, 1 or 2, of just that size; it replaces the last one of that number. */
static uint8_t *fenced_buffer(int number, int64_t bytes)
{
    static uint8_t *room[3];
    if (!room[number]) {
        room[number] = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(room[number] != MAP_FAILED);
        require(mprotect(room[number], ROOM, PROT_READ | PROT_WRITE) == 0);
    }
    require(bytes <= ROOM);
    uint8_t *buffer = room[number] + ROOM - bytes;
    ASAN_POISON_MEMORY_REGION(room[number], ROOM);
    ASAN_UNPOISON_MEMORY_REGION(buffer, (size_t)bytes);
    return buffer;
}

static void fill_buffers(uint8_t *buffer[2], int64_t capacity, Bytes chunk)
{
    buffer[0] = memcpy(fenced_buffer(0, capacity), chunk.data, chunk.size);
    buffer[1] = fenced_buffer(1, capacity);
}

/* Alone, a codec can have an input of just the right size as well. It must write all that it claims
 * to, so what the buffer held before must not show. */
static void check_codec(const Codec *codec, const unsigned *parameter, Bytes chunk,
                        int64_t capacity)
{
    static uint8_t first[ROOM];
    uint8_t *in = memcpy(fenced_buffer(0, (int64_t)chunk.size), chunk.data, chunk.size);
    Coding coding = {parameter, in,  (int64_t)chunk.size, fenced_buffer(1, capacity),
                     capacity,  NULL};
    int64_t stated = codec->decoded_bytes ? codec->decoded_bytes(coding) : CODEC_DAMAGED;
    memset(coding.out, 0, (size_t)capacity);
    int64_t written = codec->decode(coding);
    require(is_refused(written) || (written >= 0 && written <= capacity));
    if (written < 0)
        return;
    /* LZF states only a bound, and zstd only what its first frame holds. */
    require(stated == written || !codec->decoded_bytes || codec->id == CODEC_LZF ||
            codec->id == CODEC_ZSTD);
    memcpy(first, coding.out, (size_t)written);
    memset(coding.out, 0xff, (size_t)capacity);
    require(codec->decode(coding) == written && memcmp(first, coding.out, (size_t)written) == 0);
}

/* Decoding straight into `wanted` bytes must give the same, unless they are too few. */
static void check_decoding(const CodecChain *chain, uint32_t skipped, Bytes chunk, int64_t wanted)
{
    uint8_t *buffer[2];
    int64_t capacity = max64(wanted, (int64_t)chunk.size);
    uint8_t *out = fenced_buffer(2, wanted);
    fill_buffers(buffer, capacity, chunk);
    int64_t direct =
        chain_decode_to(chain, skipped, buffer, (int64_t)chunk.size, capacity, out, wanted);
    fill_buffers(buffer, capacity, chunk);
    int64_t written = chain_decode(chain, skipped, buffer, (int64_t)chunk.size, capacity);
    require(is_refused(written) || (written >= 0 && written <= capacity));
    require(is_refused(direct) || (direct == written && direct <= wanted));
    require(direct < 0 || memcmp(out, buffer[0], (size_t)direct) == 0);
}

/* Keeps what an output could have of the chain. High levels would only test the libraries, slowly.
 */
static CodecChain writable_part(const CodecChain *chain, int64_t bytes)
{
    CodecChain part = {0};
    require(codec_load(CODEC_LZ4, NULL));
    bool compressed = false;
    for (int i = 0; i < chain->length; i++) {
        const Codec *codec = chain->codec[i];
        if (!codec->encode || (codec->compresses && compressed))
            continue;
        compressed |= codec->compresses;
        unsigned given = chain->parameter[i][0];
        part.parameter[part.length][0] = codec->compresses ? given % 5 : 1 + given % 16;
        if (codec->id == CODEC_BITSHUFFLE)
            bitshuffle_parameters(part.length ? 1 : (int)common_divisor(bytes, 1 << given % 5),
                                  part.parameter[part.length]);
        part.codec[part.length++] = codec;
    }
    return part;
}

static void check_round_trip(const CodecChain *chain, Bytes chunk)
{
    uint8_t *buffer[2];
    int64_t capacity = codec_bound((int64_t)chunk.size);
    fill_buffers(buffer, capacity, chunk);
    int64_t stored = chain_encode(chain, buffer, (int64_t)chunk.size, capacity);
    require(stored >= 0 && stored <= capacity);
    require(chain_decode(chain, 0, buffer, stored, capacity) == (int64_t)chunk.size);
    require(memcmp(buffer[0], chunk.data, chunk.size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes bytes = {data, size < ROOM / 2 ? size : ROOM / 2};
    int64_t capacity = take_number(&bytes, 2);
    uint32_t skipped = take_number(&bytes, 1);
    CodecChain chain = {.length = take_choice(&bytes, LONGEST_CHAIN + 1)};
    for (int i = 0; i < chain.length; i++) {
        int id = IDS[take_choice(&bytes, COUNT_OF(IDS))];
        for (int k = 0; k < GIVEN_PARAMETERS; k++)
            chain.parameter[i][k] = take_number(&bytes, 4);
        chain.codec[i] = codec_load(id, chain.parameter[i]);
        /* Only bitshuffle has parameters that rule it out; otherwise a library is missing. */
        require(chain.codec[i] || id == CODEC_BITSHUFFLE);
        if (!chain.codec[i])
            return 0;
    }
    if (chain.length > 0)
        check_codec(chain.codec[chain.length - 1], chain.parameter[chain.length - 1], bytes,
                    capacity);
    check_decoding(&chain, skipped, bytes, capacity);
    CodecChain writable = writable_part(&chain, (int64_t)bytes.size);
    check_round_trip(&writable, bytes);
    return 0;
}
