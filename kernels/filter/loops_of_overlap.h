/* Overlap-save for one type. See loops_of_floats.h. */
#include "kernels/cl/filter_fft_steps.cl"

#define Point NAMED(Point)
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define LOAD_POINTS(at, pitch)                             \
    Point v[4];                                            \
    UNROLL                                                 \
    for (int k = 0; k < 4; k++)                            \
        v[k] = (Point)                                     \
        {                                                  \
            re[(at) + k * (pitch)], im[(at) + k * (pitch)] \
        }
#define STORE_POINTS(at, pitch)           \
    UNROLL                                \
    for (int k = 0; k < 4; k++) {         \
        re[(at) + k * (pitch)] = v[k].re; \
        im[(at) + k * (pitch)] = v[k].im; \
    }

/* Of one block of four quarters. */
INLINED void NAMED(stage)(ELEMENT *re, ELEMENT *im, int64_t quarter, const ELEMENT *twiddles,
                          bool inverse)
{
    for (int64_t first = 0; first < quarter; first += TWIDDLE_RUN) {
        const ELEMENT *w = twiddles + twiddle_place(quarter, first);
        INDEPENDENT
        _Pragma("GCC unroll 1") for (int j = 0; j < TWIDDLE_RUN; j++)
        {
            LOAD_POINTS(first + j, quarter);
            NAMED(twiddled_butterfly)(v, w + j, inverse);
            STORE_POINTS(first + j, quarter)
        }
    }
}

/* The stage of 16 points, in a transposed leaf. */
INLINED void NAMED(column_stage)(ELEMENT *restrict re, ELEMENT *restrict im,
                                 const ELEMENT *restrict twiddles, bool inverse)
{
    for (int j = 0; j < 4; j++) {
        for (int i = 0; i < LEAF_COLUMNS; i++) {
            LOAD_POINTS(j * LEAF_COLUMNS + i, 4 * LEAF_COLUMNS);
            NAMED(twiddled_butterfly)(v, twiddles + twiddle_place(4, j), inverse);
            STORE_POINTS(j * LEAF_COLUMNS + i, 4 * LEAF_COLUMNS)
        }
    }
}

INLINED void NAMED(multiply_leaf)(ELEMENT *restrict re, ELEMENT *restrict im,
                                  const ELEMENT *restrict spectrum, int64_t points)
{
    for (int first = 0; first < LEAF_POINTS; first += 4 * LEAF_COLUMNS) {
        for (int i = 0; i < LEAF_COLUMNS; i++) {
            const ELEMENT *factor = spectrum + first + i;
            LOAD_POINTS(first + i, LEAF_COLUMNS);
            NAMED(butterfly)(v, 1);
            UNROLL
            for (int k = 0; k < 4; k++)
                v[k] =
                    NAMED(turn)(v[k], factor[k * LEAF_COLUMNS], factor[points + k * LEAF_COLUMNS]);
            NAMED(butterfly)(v, -1);
            STORE_POINTS(first + i, LEAF_COLUMNS)
        }
    }
}

static void NAMED(to_columns)(ELEMENT *restrict to, const ELEMENT *restrict from)
{
    for (int i = 0; i < LEAF_COLUMNS; i++) {
        UNROLL
        for (int k = 0; k < TWIDDLE_RUN; k++)
            to[k * LEAF_COLUMNS + i] = from[i * TWIDDLE_RUN + k];
    }
}

static void NAMED(from_columns)(ELEMENT *restrict to, const ELEMENT *restrict from)
{
    for (int i = 0; i < LEAF_COLUMNS; i++) {
        UNROLL
        for (int k = 0; k < TWIDDLE_RUN; k++)
            to[i * TWIDDLE_RUN + k] = from[k * LEAF_COLUMNS + i];
    }
}

static void NAMED(forward_stage)(ELEMENT *re, ELEMENT *im, int64_t count, int64_t quarter,
                                 const ELEMENT *twiddles)
{
    for (int64_t at = 0; at < count; at += 4 * quarter)
        NAMED(stage)(re + at, im + at, quarter, twiddles, false);
}

static void NAMED(inverse_stage)(ELEMENT *re, ELEMENT *im, int64_t count, int64_t quarter,
                                 const ELEMENT *twiddles)
{
    for (int64_t at = 0; at < count; at += 4 * quarter)
        NAMED(stage)(re + at, im + at, quarter, twiddles, true);
}

static void NAMED(filter_leaf)(ELEMENT *re, ELEMENT *im, const ELEMENT *spectrum, const Taps *taps)
{
    _Alignas(64) ELEMENT real[LEAF_POINTS], imaginary[LEAF_POINTS];
    for (int64_t quarter = LEAF_POINTS / 4; quarter >= TWIDDLE_RUN; quarter /= 4)
        NAMED(forward_stage)(re, im, LEAF_POINTS, quarter, taps->twiddles);
    NAMED(to_columns)(real, re);
    NAMED(to_columns)(imaginary, im);
    NAMED(column_stage)(real, imaginary, taps->twiddles, false);
    NAMED(multiply_leaf)(real, imaginary, spectrum, taps->overlap->points);
    NAMED(column_stage)(real, imaginary, taps->twiddles, true);
    NAMED(from_columns)(re, real);
    NAMED(from_columns)(im, imaginary);
    for (int64_t quarter = TWIDDLE_RUN; quarter < LEAF_POINTS; quarter *= 4)
        NAMED(inverse_stage)(re, im, LEAF_POINTS, quarter, taps->twiddles);
}

/* Depth first, so that most stages work in the cache. */
static void NAMED(filter_points)(ELEMENT *re, ELEMENT *im, int64_t count, const ELEMENT *spectrum,
                                 const Taps *taps)
{
    if (count == LEAF_POINTS) {
        NAMED(filter_leaf)(re, im, spectrum, taps);
        return;
    }
    NAMED(forward_stage)(re, im, count, count / 4, taps->twiddles);
    for (int64_t at = 0; at < count; at += count / 4)
        NAMED(filter_points)(re + at, im + at, count / 4, spectrum + at, taps);
    NAMED(inverse_stage)(re, im, count, count / 4, taps->twiddles);
}

static BITS NAMED(peak_of)(const ELEMENT *values, int64_t count)
{
    BITS peak = 0;
    for (int64_t i = 0; i < count; i++) {
        BITS bits;
        memcpy(&bits, values + i, sizeof bits);
        bits &= (BITS)(UINT64_MAX >> (65 - 8 * sizeof bits));
        peak = bits > peak ? bits : peak;
    }
    return peak;
}

static void NAMED(overlap_save)(void *results, const void *windows, int64_t count, const Taps *taps)
{
    Overlap overlap = *taps->overlap;
    const ELEMENT *line = windows;
    ELEMENT *part[] = {taps->scratch, (ELEMENT *)taps->scratch + overlap.points + RUN};
    size_t group_bytes = (size_t)overlap.group * sizeof(ELEMENT);
    BITS peak[MOST_OVERLAP_GROUPS] = {0};
    for (int64_t at = 0; at < overlap.hop + overlap.points; at += overlap.group) {
        BITS own = peak[at / overlap.group] = NAMED(peak_of)(line + at, overlap.group);
        for (int64_t i = 0, place = at; i < 2 && place >= 0; i++, place -= overlap.hop) {
            if (place < overlap.points && NAMED(is_wild)(own))
                memset(part[i] + place, 0, group_bytes);
            else if (place < overlap.points)
                memcpy(part[i] + place, line + at, group_bytes);
        }
    }
    NAMED(filter_points)(part[0], part[1], overlap.points, taps->spectrum, taps);
    BITS loudest = NAMED(loudest)(peak, overlap);
    /* Plain sums come a run at a time, and will do for any group of it. */
    int64_t run = max64(overlap.group, RUN);
    for (int64_t at = 0; at < count; at += run) {
        ELEMENT *result = (ELEMENT *)results + at;
        int verdict = NAMED(judge)(peak + at / overlap.group, loudest, overlap);
        for (int64_t later = at + overlap.group; later < at + run; later += overlap.group)
            if (NAMED(judge)(peak + later / overlap.group, loudest, overlap) != verdict)
                verdict = TAKE_SUM;
        if (verdict == TAKE_TRANSFORM)
            memcpy(result, part[at / overlap.hop] + at % overlap.hop, (size_t)run * sizeof *result);
        else if (verdict == TAKE_SUM)
            NAMED(weigh)(result, line + at, run, taps);
        else
            for (int64_t i = 0; i < run; i++)
                result[i] = verdict == TAKE_NAN ? (ELEMENT)NAN : 0;
    }
}

#undef Point
#undef INDEPENDENT
#undef LOAD_POINTS
#undef STORE_POINTS
