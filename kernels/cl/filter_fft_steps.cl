/* Overlap-save for one type, in the common subset of C and OpenCL C. Define ELEMENT, BITS as the
 * signed integer of its size, and NAMED. See Overlap in filter_layout.cl. */

typedef struct {
    ELEMENT re, im;
} NAMED(Point);

/* a times the twiddle or the spectrum's value (re, im). */
FUNCTION NAMED(Point) NAMED(turn)(NAMED(Point) a, ELEMENT re, ELEMENT im)
{
    NAMED(Point) product = {a.re * re - a.im * im, a.re * im + a.im * re};
    return product;
}

/* The transform of four points, or with `sign` -1 its unscaled inverse. */
FUNCTION void NAMED(butterfly)(NAMED(Point) * v, ELEMENT sign)
{
    NAMED(Point) even = {v[0].re + v[2].re, v[0].im + v[2].im};
    NAMED(Point) odd = {v[1].re + v[3].re, v[1].im + v[3].im};
    NAMED(Point) across = {v[0].re - v[2].re, v[0].im - v[2].im};
    NAMED(Point) turned = {sign * (v[1].im - v[3].im), sign * (v[3].re - v[1].re)};
    NAMED(Point)
    result[4] = {{even.re + odd.re, even.im + odd.im},
                 {across.re + turned.re, across.im + turned.im},
                 {even.re - odd.re, even.im - odd.im},
                 {across.re - turned.re, across.im - turned.im}};
    v[0] = result[0];
    v[1] = result[1];
    v[2] = result[2];
    v[3] = result[3];
}

/* One butterfly of a stage, whose twiddles start at `w`. */
FUNCTION void NAMED(twiddled_butterfly)(NAMED(Point) * v, GLOBAL const ELEMENT *w, bool inverse)
{
    if (!inverse)
        NAMED(butterfly)(v, 1);
    ELEMENT sign = inverse ? -1 : 1;
    v[1] = NAMED(turn)(v[1], w[0], sign * w[TWIDDLE_RUN]);
    v[2] = NAMED(turn)(v[2], w[2 * TWIDDLE_RUN], sign * w[3 * TWIDDLE_RUN]);
    v[3] = NAMED(turn)(v[3], w[4 * TWIDDLE_RUN], sign * w[5 * TWIDDLE_RUN]);
    if (inverse)
        NAMED(butterfly)(v, -1);
}

/* The bits of 2^exponent. Those of magnitudes sort as the magnitudes do, with NaN last. */
FUNCTION BITS NAMED(power_bits)(int exponent)
{
    return sizeof(BITS) == 4 ? (BITS)((i64)(exponent + 127) << 23)
                             : (BITS)((i64)(exponent + 1023) << 52);
}

/* A group with such a peak could overflow a transform, or is not finite. It is left out. */
FUNCTION bool NAMED(is_wild)(BITS peak)
{
    return peak > NAMED(power_bits)(sizeof(BITS) == 4 ? 64 : 512);
}

/* The greatest of the peaks that go into a transform. */
FUNCTION BITS NAMED(loudest)(GLOBAL const BITS *peak, Overlap overlap)
{
    BITS loudest = 0;
    for (i64 group = 0; group < (overlap.hop + overlap.points) / overlap.group; group++)
        loudest = peak[group] > loudest && !NAMED(is_wild)(peak[group]) ? peak[group] : loudest;
    return loudest;
}

/* How to get a group of results, from the peaks of the groups from its own on. A transform's error
 * is relative to the loudest value in it, so it will not do for windows that are much quieter. */
FUNCTION int NAMED(judge)(GLOBAL const BITS *peak, BITS loudest, Overlap overlap)
{
    BITS in_all = 0, in_any = 0;
    for (i64 group = 1; group < overlap.taps / overlap.group; group++)
        in_all = peak[group] > in_all ? peak[group] : in_all;
    for (i64 group = 0; group <= (overlap.group + overlap.taps - 2) / overlap.group; group++)
        in_any = peak[group] > in_any ? peak[group] : in_any;
    bool is_single = sizeof(BITS) == 4;
    if (in_all > NAMED(power_bits)(is_single ? 128 : 1024))
        return TAKE_NAN;
    if (in_any == 0)
        return TAKE_ZERO;
    BITS range = NAMED(power_bits)(is_single ? 10 : 20) - NAMED(power_bits)(0);
    bool is_quiet = in_all < loudest - range || loudest < NAMED(power_bits)(is_single ? -64 : -512);
    return NAMED(is_wild)(in_any) || is_quiet ? TAKE_SUM : TAKE_TRANSFORM;
}
