#include "formats/tiff/samples.h"

#include "core/sizes.h"
#include "formats/codecs/shuffle.h"
#include "formats/tiff/compressions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Decodes a row of `count` samples. It may overwrite the input, which is a chain's spare buffer. */
typedef void RowDecoder(const Samples *self, uint8_t *restrict out, uint8_t *restrict in,
                        int64_t count);

static int64_t decode_rows(Coding coding, RowDecoder *decode)
{
    const Samples *self = coding.context;
    const PageLayout *layout = &self->layout;
    int64_t count = layout->strile[PAGE_COLUMN] * layout->strile[PAGE_SAMPLE];
    int64_t in_bytes = page_row_bytes(layout);
    int64_t out_bytes = count * dtype_size(page_dtype(layout));
    int64_t rows = coding.bytes / in_bytes;
    if (rows > coding.capacity / out_bytes)
        return CODEC_DAMAGED;
    for (int64_t row = 0; row < rows; row++)
        decode(self, coding.out + row * out_bytes, (uint8_t *)coding.in + row * in_bytes, count);
    return rows * out_bytes;
}

static inline uint64_t load(const uint8_t *bytes, int size, bool is_big_endian)
{
    uint64_t value = 0;
    memcpy(&value, bytes, (size_t)size);
    return is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

/* Running sums of every `stride`-th integer. Inlined, so that the size is a constant. */
__attribute__((always_inline)) static inline void
accumulate(uint8_t *out, const uint8_t *in, int64_t count, int64_t stride, int size, bool swaps)
{
    for (int64_t first = 0; first < stride; first++) {
        uint64_t sum = 0;
#pragma GCC unroll 4
        for (int64_t at = first * size; at < count * size; at += stride * size) {
            sum += load(in + at, size, swaps);
            memcpy(out + at, &sum, (size_t)size);
        }
    }
}

#ifdef __x86_64__
#include <emmintrin.h>

/* The commonest case, for a multiple of 8 words. Each shift doubles how many a sum covers. */
static void accumulate_words(uint8_t *out, const uint8_t *in, int64_t count)
{
    __m128i before = _mm_setzero_si128();
    for (int64_t at = 0; at < 2 * count; at += (int64_t)sizeof before) {
        __m128i sums = _mm_loadu_si128((const void *)(in + at));
        sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 2));
        sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 4));
        sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 8));
        _mm_storeu_si128((void *)(out + at), _mm_add_epi16(sums, before));
        before = _mm_add_epi16(before, _mm_shuffle_epi32(_mm_shufflehi_epi16(sums, 0xff), 0xff));
    }
}
#endif

static void add_neighbours(const Samples *self, uint8_t *restrict out, uint8_t *restrict in,
                           int64_t count)
{
    int64_t stride = self->layout.strile[PAGE_SAMPLE];
    int size = (int)self->layout.bits / 8;
#ifdef __x86_64__
    if (size == 2 && stride == 1 && count % 8 == 0 && !self->is_big_endian) {
        accumulate_words(out, in, count);
        return;
    }
#endif
    if (size == 1)
        accumulate(out, in, count, stride, 1, false);
    else if (size == 2 && !self->is_big_endian)
        accumulate(out, in, count, stride, 2, false);
    else if (size == 2)
        accumulate(out, in, count, stride, 2, true);
    else if (size == 4)
        accumulate(out, in, count, stride, 4, self->is_big_endian);
    else
        accumulate(out, in, count, stride, 8, self->is_big_endian);
}

/* A row is the differences of its planes of bytes, the highest first in any file. */
static void join_float_bytes(const Samples *self, uint8_t *restrict out, uint8_t *restrict in,
                             int64_t count)
{
    int64_t size = self->layout.bits / 8;
    accumulate(out, in, count * size, self->layout.strile[PAGE_SAMPLE], 1, false);
    for (int64_t plane = 0; plane < size; plane++)
        memcpy(in + plane * count, out + (size - 1 - plane) * count, (size_t)count);
    regroup_bytes(out, in, count, size, false);
}

/* The highest bit comes first in any file. */
static void unpack_bits(const Samples *self, uint8_t *restrict out, uint8_t *restrict in,
                        int64_t count)
{
    int bits = (int)self->layout.bits;
    uint64_t held = 0;
    for (int64_t i = 0, spare = 0; i < count; i++) {
        for (; spare < bits; spare += 8)
            held = held << 8 | *in++;
        spare -= bits;
        uint32_t value = (uint32_t)(held >> spare) & ((1U << bits) - 1);
        if (bits < 8)
            out[i] = (uint8_t)value;
        else if (bits < 16)
            memcpy(out + 2 * i, &value, 2);
        else
            memcpy(out + 4 * i, &value, 4);
    }
}

/* A sign, 7 bits of exponent and 16 of fraction. */
static void widen_float24(const Samples *self, uint8_t *restrict out, uint8_t *restrict in,
                          int64_t count)
{
    enum { FRACTION_BITS = 16, ONE = 1 << FRACTION_BITS, BIAS = 63, NOT_FINITE = 127 };
    for (int64_t i = 0; i < count; i++) {
        int bits = (int)load(in + 3 * i, 3, self->is_big_endian);
        int exponent = bits >> FRACTION_BITS & NOT_FINITE;
        int fraction = bits % ONE;
        float value = exponent == NOT_FINITE
                          ? fraction ? NAN : INFINITY
                          : ldexpf((float)(exponent ? ONE + fraction : 2 * fraction),
                                   exponent - BIAS - FRACTION_BITS);
        value = bits >> 23 ? -value : value;
        memcpy(out + 4 * i, &value, sizeof value);
    }
}

static void widen_complex_integers(const Samples *self, uint8_t *restrict out, uint8_t *restrict in,
                                   int64_t count)
{
    for (int64_t i = 0; i < 2 * count; i++) {
        if (self->layout.bits == 32)
            memcpy(out + 4 * i, &(float){(int16_t)load(in + 2 * i, 2, self->is_big_endian)}, 4);
        else
            memcpy(out + 8 * i, &(double){(int32_t)load(in + 4 * i, 4, self->is_big_endian)}, 8);
    }
}

/* NULL if the bytes are the elements already. */
static RowDecoder *row_decoder(const PageLayout *layout, bool is_predicted)
{
    if (layout->sample_format == SAMPLE_COMPLEX_INT)
        return widen_complex_integers;
    if (layout->bits != 8 * dtype_size(page_dtype(layout)))
        return layout->sample_format == SAMPLE_FLOAT ? widen_float24 : unpack_bits;
    if (!is_predicted)
        return NULL;
    return layout->predictor == PREDICTOR_FLOAT ? join_float_bytes : add_neighbours;
}

static int64_t decode_samples(Coding coding)
{
    return decode_rows(coding, row_decoder(&((const Samples *)coding.context)->layout, true));
}

static int64_t reverse_bits(Coding coding)
{
    if (coding.bytes > coding.capacity)
        return CODEC_DAMAGED;
    libtiff.reverse_bits(memcpy(coding.out, coding.in, (size_t)coding.bytes), coding.bytes);
    return coding.bytes;
}

static bool predictor_fits(const PageLayout *layout)
{
    DType dtype = page_dtype(layout);
    return layout->bits == 8 * dtype_size(dtype) && !dtype_is_complex(dtype) &&
           (layout->predictor == PREDICTOR_HORIZONTAL ||
            (layout->predictor == PREDICTOR_FLOAT && dtype_is_float(dtype)));
}

bool samples_chain(const Samples *samples, const char *label, CodecChain *chain, bool *swapped,
                   Error *error)
{
    static const Codec SAMPLES_CODEC = {.name = "samples", .decode = decode_samples};
    static const Codec BIT_ORDER_CODEC = {.name = "bit order", .decode = reverse_bits};
    const PageLayout *layout = &samples->layout;
    Compression compression = compression_find(layout->compression);
    bool is_predicted =
        layout->predictor != PREDICTOR_NONE && compression.undoing != UNDONE_AS_IMAGE;
    if (is_predicted && !predictor_fits(layout))
        return fail(error, ERROR_DATA,
                    "%s: gpuproc cannot undo TIFF predictor %" PRId64 " on %s of %" PRId64 " bits",
                    label, layout->predictor, dtype_name(page_dtype(layout)), layout->bits);
    /* tifffile swaps their bytes once more, and so gives other numbers than were stored. */
    if (samples->is_big_endian && layout->bits == 24 && page_dtype(layout) == DTYPE_UINT32)
        return fail(error, ERROR_DATA,
                    "%s: has big-endian integers of 24 bits, on which readers disagree", label);
    bool has_rows = row_decoder(layout, is_predicted) != NULL;
    *swapped = samples->is_big_endian && !has_rows && layout->bits > 8;
    chain->context[0] = samples;
    if (has_rows)
        chain->codec[chain->length++] = &SAMPLES_CODEC;
    if (compression.codec)
        chain->codec[chain->length++] = codec_load(compression.codec, NULL);
    if (compression.undoing == UNDONE_BY_CHAIN && layout->fill_order == FILL_LOWEST_BIT_FIRST)
        chain->codec[chain->length++] = &BIT_ORDER_CODEC;
    return true;
}
