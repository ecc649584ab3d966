/* How an array's stored axes line up with the axes that a job iterates over. */
#ifndef PIPELINE_PLAN_AXIS_MAP_H
#define PIPELINE_PLAN_AXIS_MAP_H

#include "core/index_map.h"
#include "kernels/work.h"

typedef struct {
    int rank;                  /* of the job's space */
    int stored_axis[MAX_RANK]; /* for each of the job's axes; NO_AXIS where it is broadcast */
    int stored_rank;
} AxisMap;

/* NumPy's broadcast of an array of `stored` shape into a space of `rank` axes. */
AxisMap axis_map_broadcast(const Shape *stored, bool reversed, int rank);

/* Exchanges two of the job's axes. */
void axis_map_swap(AxisMap *map, int a, int b);

/* The stored box that holds what the job's `box` needs. */
Box axis_map_box(const AxisMap *map, const Box *box);

/* The view of that stored box, lying dense at `offset` in `buffer`, along the job's axes. */
View axis_map_view(const AxisMap *map, const Box *box, BufferId buffer, int64_t offset);

/* The view of the job's `box` in the whole array, of `stored` shape, lying dense at `offset`. */
View axis_map_view_within(const AxisMap *map, const Box *box, const Shape *stored, BufferId buffer,
                          int64_t offset, int element_size);

/* Stored chunks along the job's axes, 1 where it is broadcast; rank 0 if there are none. */
Shape axis_map_chunks(const AxisMap *map, const Shape *chunks);

/* Whether the array is the same all along some axis of `space` that has several elements. */
bool axis_map_repeats(const AxisMap *map, const Shape *space);

/* Whether going through `space` in order goes through the stored array in order, once. */
bool axis_map_is_in_order(const AxisMap *map, const Shape *space);

#endif
