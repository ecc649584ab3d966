/* How one pass of a filter lies on a block, in the common subset of C and OpenCL C. */

/* What lies beyond the ends of an axis, as in scipy.ndimage. */
enum { EDGE_REFLECT, EDGE_MIRROR, EDGE_NEAREST, EDGE_WRAP, EDGE_CONSTANT };

enum { MOST_SPANS = 8, OUTSIDE = -1 };

/* One axis, or several that the pass leaves alone. Indexes are those of the whole input. */
typedef struct {
    i64 count;            /* of windows */
    i64 start, size;      /* of the first window; it may start before the axis does */
    i64 step;             /* from one window to the next */
    i64 held_start, held; /* the elements that the block has */
    i64 extent, mode;     /* of the whole axis */
} WindowSpan;

/* The last span is left alone, and is the width of the rows along the one before it, the line. */
typedef struct {
    i64 spans;
    WindowSpan span[MOST_SPANS];
} PassLayout;

/* The elements that all the windows cover, with those beyond the ends. */
FUNCTION i64 span_length(WindowSpan span)
{
    return (span.count - 1) * span.step + span.size;
}

/* Which of the held elements stands at place `at` of those; OUTSIDE if it is the constant. */
FUNCTION i64 span_source(WindowSpan span, i64 at)
{
    i64 index = span.start + at;
    if (index >= 0 && index < span.extent)
        return index - span.held_start;
    if (span.mode == EDGE_CONSTANT)
        return OUTSIDE;
    if (span.mode == EDGE_NEAREST || span.extent == 1)
        return (index < 0 ? 0 : span.extent - 1) - span.held_start;
    i64 period =
        span.mode == EDGE_WRAP ? span.extent : 2 * (span.extent - (span.mode == EDGE_MIRROR));
    index %= period;
    index += index < 0 ? period : 0;
    if (index >= span.extent)
        index = period - index - (span.mode == EDGE_REFLECT);
    return index - span.held_start;
}

/* Rank filters compare signed integer keys, which sort as the elements do. */
typedef struct {
    u64 flip;     /* bits to invert: the sign of an unsigned type, and all of them for a minimum */
    u64 infinity; /* the bits of that in a float type; else 0 */
} Coding;

/* Long weights go by overlap-save. A complex transform takes two stretches of a line, `hop` apart,
 * as its real and imaginary parts, and gives `hop` results for each. It is of radix 4 and in place,
 * and its spectrum is never put in order. */
typedef struct {
    i64 taps, points, hop;
    i64 group; /* the elements that share a peak, and the results that share a verdict */
} Overlap;

enum { TAKE_TRANSFORM, TAKE_SUM, TAKE_NAN, TAKE_ZERO };

/* A leaf goes there and back in fast memory. The host transposes it for the last two stages, whose
 * blocks are of TWIDDLE_RUN points. */
enum { LEAF_POINTS = 1024, TWIDDLE_RUN = 16, LEAF_COLUMNS = LEAF_POINTS / TWIDDLE_RUN };

/* Where the twiddles of butterfly j lie, in the stage whose points are `quarter` apart. Their six
 * parts come in runs. With j = 0 and all the points as `quarter`, this is their count. */
FUNCTION i64 twiddle_place(i64 quarter, i64 j)
{
    i64 start =
        quarter < TWIDDLE_RUN ? quarter / 4 * 6 * TWIDDLE_RUN : 10 * TWIDDLE_RUN + 2 * quarter;
    return start + (j & -TWIDDLE_RUN) * 6 + (j & (TWIDDLE_RUN - 1));
}

/* Where a point's factor lies in each part of the weights' spectrum. */
FUNCTION i64 spectrum_place(i64 point)
{
    return (point & -LEAF_POINTS) + (point & (TWIDDLE_RUN - 1)) * LEAF_COLUMNS +
           (point & (LEAF_POINTS - 1)) / TWIDDLE_RUN;
}

/* What a device knows of the padded block. The places are bytes into the workspace or the table. */
typedef struct {
    Overlap overlap;
    i64 length, width, pairs; /* of a padded line; from one of its elements to the next; in it */
    i64 padded, points, peaks, verdicts, weights, twiddles, spectrum;
} OverlapLines;
