/* Chunks for an array that is written in tiles of one shape and read in tiles of another. */
#ifndef PIPELINE_PLAN_COMMON_BOX_H
#define PIPELINE_PLAN_COMMON_BOX_H

#include "core/shape.h"

/* What the two tiles have in common, up to `largest` elements. `written` is the smallest tile that
 * suits the writer. It may grow along the read one, up to `limit` elements, and always holds whole
 * chunks. The array is not empty. */
Shape common_box(const Shape *shape, Shape written, const Shape *read, int64_t limit,
                 int64_t largest);

#endif
