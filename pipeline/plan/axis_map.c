#include "pipeline/plan/axis_map.h"

AxisMap axis_map_broadcast(const Shape *stored, bool reversed, int rank)
{
    AxisMap map = {.rank = rank, .stored_rank = stored->rank};
    for (int axis = 0; axis < rank; axis++) {
        int own = axis - (rank - stored->rank);
        int position = reversed ? stored->rank - 1 - own : own;
        map.stored_axis[axis] = own < 0 || stored->dim[position] == 1 ? NO_AXIS : position;
    }
    return map;
}

void axis_map_swap(AxisMap *map, int a, int b)
{
    int stored = map->stored_axis[a];
    map->stored_axis[a] = map->stored_axis[b];
    map->stored_axis[b] = stored;
}

Box axis_map_box(const AxisMap *map, const Box *box)
{
    Box stored = {.size.rank = map->stored_rank};
    for (int axis = 0; axis < map->stored_rank; axis++)
        stored.size.dim[axis] = 1;
    for (int axis = 0; axis < map->rank; axis++) {
        if (map->stored_axis[axis] != NO_AXIS) {
            stored.start[map->stored_axis[axis]] = box->start[axis];
            stored.size.dim[map->stored_axis[axis]] = box->size.dim[axis];
        }
    }
    return stored;
}

static View view_of_dense(const AxisMap *map, const Shape *stored, BufferId buffer, int64_t offset)
{
    int64_t stride[MAX_RANK];
    shape_strides(stored, stride);
    View view = {.buffer = buffer, .offset = offset};
    for (int axis = 0; axis < map->rank; axis++)
        view.stride[axis] = map->stored_axis[axis] == NO_AXIS ? 0 : stride[map->stored_axis[axis]];
    return view;
}

View axis_map_view(const AxisMap *map, const Box *box, BufferId buffer, int64_t offset)
{
    Box stored = axis_map_box(map, box);
    return view_of_dense(map, &stored.size, buffer, offset);
}

View axis_map_view_within(const AxisMap *map, const Box *box, const Shape *stored, BufferId buffer,
                          int64_t offset, int element_size)
{
    Box part = axis_map_box(map, box);
    return view_of_dense(map, stored, buffer, offset + box_offset(&part, stored) * element_size);
}

Shape axis_map_chunks(const AxisMap *map, const Shape *chunks)
{
    Shape mapped = {.rank = chunks->rank ? map->rank : 0};
    for (int axis = 0; axis < mapped.rank; axis++)
        mapped.dim[axis] =
            map->stored_axis[axis] == NO_AXIS ? 1 : chunks->dim[map->stored_axis[axis]];
    return mapped;
}

static bool axis_map_is_transposed(const AxisMap *map)
{
    int previous = NO_AXIS;
    for (int axis = 0; axis < map->rank; axis++) {
        if (map->stored_axis[axis] == NO_AXIS)
            continue;
        if (map->stored_axis[axis] < previous)
            return true;
        previous = map->stored_axis[axis];
    }
    return false;
}

bool axis_map_repeats(const AxisMap *map, const Shape *space)
{
    for (int axis = 0; axis < map->rank; axis++)
        if (map->stored_axis[axis] == NO_AXIS && space->dim[axis] != 1)
            return true;
    return false;
}

bool axis_map_is_in_order(const AxisMap *map, const Shape *space)
{
    return !axis_map_repeats(map, space) && !axis_map_is_transposed(map);
}
