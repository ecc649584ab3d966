/* The loops of linear filters for one type. See loops_template.h. */

typedef ELEMENT NAMED(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
#define Vector NAMED(Vector)
#define SUMS (VECTOR_BYTES < 64 ? 8 : 4)

/* Of the taps from `first` to `end`, for as many windows as have their sums in registers. */
INLINED void NAMED(sum_taps)(Vector *result, const ELEMENT *windows, const Taps *taps,
                             int64_t first, int64_t end, bool weighs)
{
    const ELEMENT *weight = taps->weight;
    const Vector *in = (const Vector *)(windows + taps->offset[first]);
    Vector sum[SUMS];
    UNROLL
    for (int i = 0; i < SUMS; i++)
        sum[i] = in[i] * (weighs ? weight[first] : 1);
    for (int64_t tap = first + 1; tap < end; tap++) {
        in = (const Vector *)(windows + taps->offset[tap]);
        UNROLL
        for (int i = 0; i < SUMS; i++)
            sum[i] += in[i] * (weighs ? weight[tap] : 1);
    }
    UNROLL
    for (int i = 0; i < SUMS; i++) {
        if (first > 0)
            sum[i] += result[i];
        result[i] = sum[i];
    }
}

static void NAMED(add)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    for (int64_t at = 0; at < count; at += SUMS * LANES)
        NAMED(sum_taps)
    ((Vector *)((ELEMENT *)results + at), (const ELEMENT *)windows + at, taps, 0, taps->count,
     false);
}

static void NAMED(weigh)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    for (int64_t at = 0; at < count; at += SUMS * LANES)
        for (int64_t first = 0; first < taps->count; first += TAPS_PER_SUM)
            NAMED(sum_taps)
    ((Vector *)((ELEMENT *)results + at), (const ELEMENT *)windows + at, taps, first,
     min64(first + TAPS_PER_SUM, taps->count), true);
}

static void NAMED(divide)(void *sums, int64_t count, int64_t divisor)
{
    for (int64_t i = 0; i < count / LANES; i++)
        ((Vector *)sums)[i] /= (ELEMENT)divisor;
}

#include "kernels/filter/loops_of_overlap.h"

#undef BITS
#undef SUMS
#undef Vector
#undef ELEMENT
#undef NAMED
