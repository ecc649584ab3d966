/* Eight planes of bits make a plane of bytes. A byte from each is a matrix of 8 by 8 bits, which is
 * transposed by exchanging its squares of 1, 2 and 4. */
#include "formats/codecs/shuffle.h"

#include <string.h>

enum { PLANES = 8 };

static uint64_t transpose_bits(uint64_t bits)
{
    uint64_t moved = (bits ^ bits >> 7) & UINT64_C(0x00aa00aa00aa00aa);
    bits ^= moved ^ moved << 7;
    moved = (bits ^ bits >> 14) & UINT64_C(0x0000cccc0000cccc);
    bits ^= moved ^ moved << 14;
    moved = (bits ^ bits >> 28) & UINT64_C(0x00000000f0f0f0f0);
    bits ^= moved ^ moved << 28;
    return bits;
}

/* Each plane has `length` bytes, of which those from `first` on are done. */
static void join_planes(uint8_t *out, const uint8_t *planes, int64_t length, int64_t first)
{
    for (int64_t at = first; at < length; at++) {
        uint64_t bits = 0;
        for (int plane = 0; plane < PLANES; plane++)
            bits |= (uint64_t)planes[plane * length + at] << 8 * plane;
        bits = transpose_bits(bits);
        memcpy(out + at * PLANES, &bits, sizeof bits);
    }
}

static void split_planes(uint8_t *planes, const uint8_t *in, int64_t length, int64_t first)
{
    for (int64_t at = first; at < length; at++) {
        uint64_t bits;
        memcpy(&bits, in + at * PLANES, sizeof bits);
        bits = transpose_bits(bits);
        for (int plane = 0; plane < PLANES; plane++)
            planes[plane * length + at] = (uint8_t)(bits >> 8 * plane);
    }
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline void exchange(__m256i *row, int distance, char mask)
{
    for (int i = 0; i < PLANES; i++) {
        if (i & distance)
            continue;
        __m256i moved =
            (_mm256_srli_epi64(row[i], distance) ^ row[i + distance]) & _mm256_set1_epi8(mask);
        row[i + distance] ^= moved;
        row[i] ^= _mm256_slli_epi64(moved, distance);
    }
}

/* Three of these interleave the rows' bytes, within each half of the vectors. */
AVX2 static inline void riffle(__m256i *row)
{
    __m256i mixed[PLANES];
    for (int i = 0; i < PLANES / 2; i++) {
        mixed[2 * i] = _mm256_unpacklo_epi8(row[i], row[i + PLANES / 2]);
        mixed[2 * i + 1] = _mm256_unpackhi_epi8(row[i], row[i + PLANES / 2]);
    }
    for (int i = 0; i < PLANES; i++)
        row[i] = mixed[i];
}

/* Returns how many bytes of each plane it did. */
AVX2 static int64_t join_planes_avx2(uint8_t *out, const uint8_t *planes, int64_t length)
{
    int64_t at = 0;
    for (; at + (int64_t)sizeof(__m256i) <= length; at += (int64_t)sizeof(__m256i)) {
        __m256i row[PLANES];
        __m256i any = _mm256_setzero_si256();
        for (int i = 0; i < PLANES; i++) {
            row[i] = _mm256_loadu_si256((const void *)(planes + i * length + at));
            any |= row[i];
        }
        /* The high bytes of counts are mostly zeros. */
        if (!_mm256_testz_si256(any, any)) {
            exchange(row, 1, 0x55);
            exchange(row, 2, 0x33);
            exchange(row, 4, 0x0f);
            for (int i = 0; i < 3; i++)
                riffle(row);
        }
        __m256i_u *to = (void *)(out + at * PLANES);
        for (int i = 0; i < PLANES / 2; i++) {
            to[i] = _mm256_permute2x128_si256(row[2 * i], row[2 * i + 1], 0x20);
            to[i + PLANES / 2] = _mm256_permute2x128_si256(row[2 * i], row[2 * i + 1], 0x31);
        }
    }
    return at;
}

AVX2 static int64_t split_planes_avx2(uint8_t *planes, const uint8_t *in, int64_t length)
{
    int64_t at = 0;
    for (int32_t highest; at + (int64_t)sizeof highest <= length; at += (int64_t)sizeof highest) {
        __m256i bytes = _mm256_loadu_si256((const void *)(in + at * PLANES));
        for (int plane = PLANES - 1; plane >= 0; plane--) {
            highest = _mm256_movemask_epi8(bytes);
            memcpy(planes + plane * length + at, &highest, sizeof highest);
            bytes = _mm256_add_epi8(bytes, bytes);
        }
    }
    return at;
}
#endif

void shuffle_bits(uint8_t *planes, const uint8_t *in, uint8_t *spare, int64_t count, int64_t size)
{
    regroup_bytes(spare, in, count, size, true);
    for (int64_t at = 0; at < size * count; at += count) {
        int64_t done = 0;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2"))
            done = split_planes_avx2(planes + at, spare + at, count / PLANES);
#endif
        split_planes(planes + at, spare + at, count / PLANES, done);
    }
}

void unshuffle_bits(uint8_t *out, const uint8_t *planes, uint8_t *spare, int64_t count,
                    int64_t size)
{
    for (int64_t at = 0; at < size * count; at += count) {
        int64_t done = 0;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2"))
            done = join_planes_avx2(spare + at, planes + at, count / PLANES);
#endif
        join_planes(spare + at, planes + at, count / PLANES, done);
    }
    regroup_bytes(out, spare, count, size, false);
}
