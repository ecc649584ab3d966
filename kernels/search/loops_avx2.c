/* docs/gemm.md derives the margin. */
#include "kernels/search/loops.h"

#ifdef __AVX2__
#include "core/sizes.h"

#include <immintrin.h>
#include <math.h>

#define UNROLLED _Pragma("GCC unroll 16")
#define EACH_VECTOR(v) UNROLLED for (int64_t v = 0; v < GROUP_QUERIES; v += VECTOR)

/* Leaves an int16 room for a norm's own error. No sum can then overflow 32 bits. */
#define SCALED_NORM 32000.0F

enum { VECTOR = 8, VECTORS = GROUP_QUERIES / VECTOR, ENTRIES_AT_ONCE = 4, PARTS_AT_ONCE = 4 };

/* As __m256i, sums would be spilled. */
typedef u32 Sums __attribute__((vector_size(sizeof(__m256i))));

/* The addition leaves the nearest integer in the low bits. */
static inline int16_t rounded(f32 value)
{
    return (int16_t)bits_of_f32(value + 0x1.8p23F);
}

static inline f32 pack_strided(PackedPair *packed, int64_t pitch, const f32 *line, int64_t stride,
                               int64_t depth)
{
    f32 part[VECTOR] = {0};
    int64_t done = 0;
    for (; done + VECTOR <= depth; done += VECTOR)
        _Pragma("GCC unroll 1") for (int i = 0; i < VECTOR; i++) part[i] +=
            line[(done + i) * stride] * line[(done + i) * stride];
    f32 square = LEAST_NORM * LEAST_NORM;
    for (; done < depth; done++)
        square += line[done * stride] * line[done * stride];
    for (int i = 0; i < VECTOR; i++)
        square += part[i];
    f32 norm = sqrtf(square);
    f32 scale = SCALED_NORM / norm;
    for (int64_t i = 0; i < depth / 2; i++)
        for (int k = 0; k < 2; k++)
            packed[i * pitch].value[k] = rounded(line[(2 * i + k) * stride] * scale);
    if (depth % 2)
        packed[depth / 2 * pitch] = (PackedPair){{rounded(line[(depth - 1) * stride] * scale), 0}};
    return norm <= GREATEST_NORM ? norm : NAN;
}

static f32 pack(PackedPair *packed, int64_t pitch, const f32 *line, int64_t stride, int64_t depth)
{
    return pitch == 1 && stride == 1 ? pack_strided(packed, 1, line, 1, depth)
                                     : pack_strided(packed, pitch, line, stride, depth);
}

static inline void add_step(Sums sum[][VECTORS], const PackedPair *queries,
                            const PackedPair *entries, int64_t pitch)
{
    UNROLLED for (int i = 0; i < ENTRIES_AT_ONCE; i++) EACH_VECTOR(v)
    {
        __m256i entry = _mm256_broadcastd_epi32(_mm_loadu_si32(entries + i * pitch));
        __m256i terms = _mm256_madd_epi16(_mm256_loadu_si256((const void *)(queries + v)), entry);
        sum[i][v / VECTOR] += (Sums)terms;
    }
}

static void bound_sums(GroupRow *bounds, PackedLines group, PackedLines batch, int64_t depth,
                       int sense)
{
    int64_t pairs = divide_up(depth, 2);
    f32 margin = (f32)sense * (sqrtf((f32)depth) / SCALED_NORM + (f32)(depth + 16) * 0x1p-21F);
    for (int first = 0; first < BATCH_ENTRIES; first += ENTRIES_AT_ONCE) {
        Sums sum[ENTRIES_AT_ONCE][VECTORS] = {0};
        for (int64_t step = 0; step < pairs; step++)
            add_step(sum, group.pairs + step * GROUP_QUERIES, batch.pairs + first * pairs + step,
                     pairs);
        UNROLLED for (int i = 0; i < ENTRIES_AT_ONCE; i++) EACH_VECTOR(v)
        {
            __m256 cosine =
                _mm256_cvtepi32_ps((__m256i)sum[i][v / VECTOR]) * (1 / (SCALED_NORM * SCALED_NORM));
            __m256 norms = _mm256_loadu_ps(group.norms + v) * batch.norms[first + i];
            _mm256_storeu_ps(bounds[first + i].lane + v, (cosine + margin) * norms);
        }
    }
}

/* Adds a run to each of some parts, whose chains of multiply-adds then overlap. */
static inline void add_runs(__m256 sum[][VECTORS], const GroupRow *group, const f32 *entry,
                            int64_t stride, int64_t terms)
{
    _Pragma("GCC unroll 1") for (int64_t turn = 0; turn < SUM_RUN; turn++)
        UNROLLED for (int64_t part = 0; part < PARTS_AT_ONCE; part++)
    {
        int64_t i = part * SUM_RUN + turn;
        if (i < terms)
            EACH_VECTOR(v)
        sum[part][v / VECTOR] =
            _mm256_fmadd_ps(_mm256_loadu_ps(group[i].lane + v), _mm256_set1_ps(entry[i * stride]),
                            sum[part][v / VECTOR]);
    }
}

static GroupRow exact_sums(const GroupRow *group, const f32 *entry, int64_t stride, int64_t depth)
{
    GroupRow total = {0};
    for (int64_t first = 0; first < SUM_PARTS; first += PARTS_AT_ONCE) {
        __m256 sum[PARTS_AT_ONCE][VECTORS] = {0};
        for (int64_t run = first * SUM_RUN; run < depth; run += SUM_STRIDE)
            add_runs(sum, group + run, entry + run * stride, stride, depth - run);
        UNROLLED for (int part = 0; part < PARTS_AT_ONCE; part++) EACH_VECTOR(v) _mm256_storeu_ps(
            total.lane + v, _mm256_loadu_ps(total.lane + v) + sum[part][v / VECTOR]);
    }
    return total;
}

static void spread(GroupRow *rows, const f32 *values, int count)
{
    for (int row = 0; row < BATCH_ENTRIES; row++)
        EACH_VECTOR(v)
    _mm256_storeu_ps(rows[row].lane + v, _mm256_set1_ps(values[min64(row, count - 1)]));
}

static void need_positive(GroupRow *values, const GroupRow *factors)
{
    for (int row = 0; row < BATCH_ENTRIES; row++)
        _Pragma("GCC unroll 1") for (int i = 0; i < GROUP_QUERIES; i++) values[row].lane[i] =
            factors[row].lane[i] > 0 ? values[row].lane[i] : NAN;
}

static u32 next_marks(const GroupRow *scores, int *row, int end, const GroupRow *worst,
                      bool smallest_is_best)
{
    for (int at = *row; at < end; at++) {
        const GroupRow *high = smallest_is_best ? worst : &scores[at];
        const GroupRow *low = smallest_is_best ? &scores[at] : worst;
        u32 marks = 0;
        EACH_VECTOR(v)
        marks |= (u32)_mm256_movemask_ps(_mm256_cmp_ps(_mm256_loadu_ps(high->lane + v),
                                                       _mm256_loadu_ps(low->lane + v), _CMP_NLE_UQ))
                 << v;
        if (marks) {
            *row = at;
            return marks;
        }
    }
    return 0;
}

const SearchLoops AVX2_SEARCH_LOOPS = {pack,   bound_sums,    exact_sums,
                                       spread, need_positive, next_marks};
#else
const SearchLoops AVX2_SEARCH_LOOPS = {0};
#endif
