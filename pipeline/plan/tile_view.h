/* How a launch sees an array. Each map leads from the space that a plan walks to the array's stored
 * axes, and is plain: see index_map.h. */
#ifndef PIPELINE_PLAN_TILE_VIEW_H
#define PIPELINE_PLAN_TILE_VIEW_H

#include "core/index_map.h"
#include "kernels/work.h"

/* The view of what the space's `box` needs of the array, lying dense at `offset` in `buffer`. */
View tile_view(const IndexMap *map, const Box *box, BufferId buffer, int64_t offset);

/* The view of that box in the whole array, of `stored` shape, lying dense at `offset`. */
View tile_view_within(const IndexMap *map, const Box *box, const Shape *stored, BufferId buffer,
                      int64_t offset, int element_size);

#endif
