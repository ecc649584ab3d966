#include "pipeline/plan/tile_view.h"

static View view_of_dense(const IndexMap *map, const Shape *stored, BufferId buffer, int64_t offset)
{
    int64_t stride[MAX_RANK];
    shape_strides(stored, stride);
    View view = {.buffer = buffer, .offset = offset};
    for (int axis = 0; axis < map->rank; axis++)
        view.stride[axis] = map->axis[axis] == NO_AXIS ? 0 : stride[map->axis[axis]];
    return view;
}

View tile_view(const IndexMap *map, const Box *box, BufferId buffer, int64_t offset)
{
    Box stored = index_map_box(map, box);
    return view_of_dense(map, &stored.size, buffer, offset);
}

View tile_view_within(const IndexMap *map, const Box *box, const Shape *stored, BufferId buffer,
                      int64_t offset, int element_size)
{
    Box part = index_map_box(map, box);
    return view_of_dense(map, stored, buffer, offset + box_offset(&part, stored) * element_size);
}
