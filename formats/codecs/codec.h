/* What chunks pass through on their way to storage. Any thread can run them. Those listed here have
 * HDF5's numbers and framing; a format may put codecs of its own in a chain. */
#ifndef FORMATS_CODECS_CODEC_H
#define FORMATS_CODECS_CODEC_H

#include "core/coded_box.h"
#include "core/library.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    CODEC_DEFLATE = 1,
    CODEC_SHUFFLE = 2,
    CODEC_FLETCHER32 = 3,
    CODEC_LZF = 32000,
    CODEC_BLOSC = 32001,
    CODEC_LZ4 = 32004,
    CODEC_BITSHUFFLE = 32008,
    CODEC_ZSTD = 32015,
};

enum { CODEC_PARAMETERS = 8, CODEC_DAMAGED = -1, CODEC_NO_MEMORY = -2, CODEC_WRONG_CHECKSUM = -3 };

/* The libraries count bytes in an int. */
#define LARGEST_CODED_CHUNK (INT64_C(1) << 30)

/* One run of a codec. Parameters that the file does not give are 0. */
typedef struct {
    const unsigned *parameter;
    const uint8_t *in;
    int64_t bytes;
    uint8_t *out;
    int64_t capacity;
    const void *context; /* what the chain has for this codec, or NULL */
} Coding;

/* The coders return the bytes that they wrote, or one of those failures. */
typedef struct {
    int id;
    const char *name;
    bool compresses;
    /* NULL if it needs no library. Not for two threads at once. */
    bool (*load)(const unsigned *parameter);
    int64_t (*decode)(Coding coding);
    /* NULL if it is never written. Needs a capacity of codec_bound. */
    int64_t (*encode)(Coding coding);
    /* What `decode` would write, as the chunk states it. NULL for those that HDF5 has itself. */
    int64_t (*decoded_bytes)(Coding coding);
} Codec;

extern const Codec DEFLATE_CODEC, SHUFFLE_CODEC, FLETCHER32_CODEC, LZF_CODEC, BLOSC_CODEC,
    LZ4_CODEC, BITSHUFFLE_CODEC, ZSTD_CODEC;

/* These have no number in HDF5: a gzip member, an LZ4 block after its decoded length as 4 bytes,
 * and a checksum. */
extern const Codec GZIP_CODEC, LZ4_BLOCK_CODEC, CRC32C_CODEC;
extern const Library ISAL_LIBRARY;

/* Blosc, written with bitshuffle and LZ4. Its parameters are the level and the element's size. */
extern const Codec BLOSC_BITSHUFFLE_CODEC;

/* Continues a CRC-32C, which starts as 0, over less than 2 GiB. Its codec must be loaded. */
uint32_t crc32c_add(uint32_t sum, const void *data, int64_t bytes);

/* NULL if there is none, or its library is missing. Not for two threads at once. */
const Codec *codec_load(int id, const unsigned *parameter);

extern const Library DEFLATE_LIBRARY, LZF_LIBRARY, BLOSC_LIBRARY, LZ4_LIBRARY, ZSTD_LIBRARY;

/* The library for want of which codec_load fails, or NULL. Not for two threads at once. */
const Library *codec_missing_library(int id, const unsigned *parameter);

/* That of the codec inside bitshuffle, or NULL. */
const Library *bitshuffle_library(const unsigned *parameter);

/* Those with which bitshuffle encodes elements of this size, with LZ4. */
enum { BITSHUFFLE_PARAMETERS = 5 };
void bitshuffle_parameters(int size, unsigned parameter[BITSHUFFLE_PARAMETERS]);

/* The blocks that a chunk of bitshuffle with LZ4 has by its header, if it decodes to `bytes` and a
 * CodedBox can hold them; else 0. */
int64_t bitshuffle_count_blocks(const uint8_t *chunk, int64_t length, int64_t bytes, int size);

/* Lists those of the chunk that `whole` places in `coded`. False if they do not lie within it. */
bool bitshuffle_list_blocks(const uint8_t *coded, CodedBlock whole, int size, CodedBlock *table);

/* Room for what any codec makes of so many bytes. */
int64_t codec_bound(int64_t bytes);

/* The most that the libraries allocate while they compress so many bytes. */
enum { DEFLATE_CODER_BYTES = 700 << 10 };
int64_t zstd_coder_bytes(int level, int64_t bytes);

enum { LONGEST_CHAIN = 8 };

/* The filters of a dataset, in the order in which they encode. */
typedef struct {
    int length;
    const Codec *codec[LONGEST_CHAIN];
    unsigned parameter[LONGEST_CHAIN][CODEC_PARAMETERS];
    const void *context[LONGEST_CHAIN]; /* borrowed; for what does not fit in parameters */
} CodecChain;

/* Whether it is only bitshuffle with LZ4, of elements of this size, which a CodedBox can have. */
bool chain_suits_coded_box(const CodecChain *chain, int size);

/* Runs the codecs whose bits in `skipped` are clear, on the `bytes` in `buffer[0]`. Both buffers
 * hold `capacity`, and may be exchanged: the result is again in the first. Returns as a coder does.
 */
int64_t chain_decode(const CodecChain *chain, uint32_t skipped, uint8_t *buffer[2], int64_t bytes,
                     int64_t capacity);
int64_t chain_encode(const CodecChain *chain, uint8_t *buffer[2], int64_t bytes, int64_t capacity);

/* As chain_decode, but the result goes to `out`, which holds `out_bytes`. */
int64_t chain_decode_to(const CodecChain *chain, uint32_t skipped, uint8_t *buffer[2],
                        int64_t bytes, int64_t capacity, uint8_t *out, int64_t out_bytes);

#endif
