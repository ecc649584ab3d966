#include "formats/codecs/codec.h"

#include "core/sizes.h"

#include <string.h>

static const Codec *const CODECS[] = {&DEFLATE_CODEC,    &SHUFFLE_CODEC, &FLETCHER32_CODEC,
                                      &LZF_CODEC,        &BLOSC_CODEC,   &LZ4_CODEC,
                                      &BITSHUFFLE_CODEC, &ZSTD_CODEC};

const Codec *codec_load(int id, const unsigned *parameter)
{
    for (int i = 0; i < COUNT_OF(CODECS); i++)
        if (CODECS[i]->id == id)
            return !CODECS[i]->load || CODECS[i]->load(parameter) ? CODECS[i] : NULL;
    return NULL;
}

const Library *codec_missing_library(int id, const unsigned *parameter)
{
    if (codec_load(id, parameter))
        return NULL;
    switch (id) {
    case CODEC_LZF:
        return &LZF_LIBRARY;
    case CODEC_BLOSC:
        return &BLOSC_LIBRARY;
    case CODEC_LZ4:
        return &LZ4_LIBRARY;
    case CODEC_ZSTD:
        return &ZSTD_LIBRARY;
    case CODEC_BITSHUFFLE:
        return bitshuffle_library(parameter);
    default:
        return NULL;
    }
}

int64_t codec_bound(int64_t bytes)
{
    return bytes + bytes / 64 + 1024;
}

static int64_t run(int64_t (*coder)(Coding), const CodecChain *chain, int i, uint8_t *buffer[2],
                   int64_t bytes, int64_t capacity)
{
    uint8_t *in = buffer[0];
    buffer[0] = buffer[1];
    buffer[1] = in;
    return coder((Coding){chain->parameter[i], in, bytes, buffer[0], capacity, chain->context[i]});
}

int64_t chain_decode(const CodecChain *chain, uint32_t skipped, uint8_t *buffer[2], int64_t bytes,
                     int64_t capacity)
{
    for (int i = chain->length - 1; i >= 0 && bytes >= 0; i--)
        if (!(skipped >> i & 1))
            bytes = run(chain->codec[i]->decode, chain, i, buffer, bytes, capacity);
    return bytes;
}

int64_t chain_decode_to(const CodecChain *chain, uint32_t skipped, uint8_t *buffer[2],
                        int64_t bytes, int64_t capacity, uint8_t *out, int64_t out_bytes)
{
    int last = 0;
    while (last < chain->length && skipped >> last & 1)
        last++;
    bytes = chain_decode(chain, skipped | 1U << last, buffer, bytes, capacity);
    if (bytes < 0)
        return bytes;
    if (last < chain->length)
        return chain->codec[last]->decode((Coding){chain->parameter[last], buffer[0], bytes, out,
                                                   out_bytes, chain->context[last]});
    if (bytes > out_bytes)
        return CODEC_DAMAGED;
    memcpy(out, buffer[0], (size_t)bytes);
    return bytes;
}

int64_t chain_encode(const CodecChain *chain, uint8_t *buffer[2], int64_t bytes, int64_t capacity)
{
    for (int i = 0; i < chain->length && bytes >= 0; i++)
        bytes = run(chain->codec[i]->encode, chain, i, buffer, bytes, capacity);
    return bytes;
}
