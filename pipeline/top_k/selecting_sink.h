/* A sink that stores nothing, and offers each box's elements to the heaps of their lines. The
 * outcome does not depend on the order of the boxes. */
#ifndef PIPELINE_TOP_K_SELECTING_SINK_H
#define PIPELINE_TOP_K_SELECTING_SINK_H

#include "kernels/top_k/loops.h"
#include "kernels/top_k/sieve.h"
#include "pipeline/top_k/heaps.h"

/* What comes for a box. */
typedef enum {
    GETS_ELEMENTS,
    GETS_SURVIVORS, /* of the sieve, if the box is worth sieving */
    GETS_BEST,      /* as pipeline/gemm/search.h says */
} BoxContents;

typedef struct {
    Sink base; /* needs no commit, and has nothing to close */
    Sieve sieve;
    BoxContents gets;
    Heaps *heaps;
    StripSearch *search;
} SelectingSink;

/* For an array of that type and shape, which is searched as the sieve says. Borrows the heaps. */
void selecting_sink_init(SelectingSink *sink, DType dtype, const Shape *shape, const Sieve *sieve,
                         Heaps *heaps);

/* The chunks that such a sink asks for; rank 0 if boxes in the array's own order will do. */
Shape selecting_sink_boxes(const Shape *shape, int axis);

#endif
