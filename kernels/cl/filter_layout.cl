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
