#include "core/index_map.h"

#include "core/sizes.h"

#include <stdlib.h>
#include <string.h>

IndexMap index_map_identity(int rank)
{
    IndexMap map = {.source_rank = rank};
    while (map.rank < rank)
        index_map_add_axis(&map, map.rank, 1);
    return map;
}

IndexMap index_map_transposed(int rank)
{
    IndexMap map = {.source_rank = rank};
    while (map.rank < rank)
        index_map_add_axis(&map, rank - 1 - map.rank, 1);
    return map;
}

void index_map_add_axis(IndexMap *map, int axis, int64_t step)
{
    map->axis[map->rank] = axis;
    map->step[map->rank++] = axis == NO_AXIS ? 0 : step;
}

IndexMap index_map_compose(const IndexMap *outer, const IndexMap *inner)
{
    IndexMap map = {.source_rank = inner->source_rank};
    memcpy(map.offset, inner->offset, sizeof map.offset);
    for (int between = 0; between < inner->rank; between++)
        if (inner->axis[between] != NO_AXIS)
            map.offset[inner->axis[between]] += outer->offset[between] * inner->step[between];
    for (int own = 0; own < outer->rank; own++) {
        int between = outer->axis[own];
        if (between == NO_AXIS)
            index_map_add_axis(&map, NO_AXIS, 0);
        else
            index_map_add_axis(&map, inner->axis[between], outer->step[own] * inner->step[between]);
    }
    return map;
}

bool index_map_is_identity(const IndexMap *map)
{
    IndexMap identity = index_map_identity(map->source_rank);
    return memcmp(map, &identity, sizeof identity) == 0;
}

bool index_map_keeps_order(const IndexMap *map)
{
    int previous = NO_AXIS;
    for (int own = 0; own < map->rank; own++) {
        if (map->axis[own] == NO_AXIS)
            continue;
        if (map->axis[own] <= previous)
            return false;
        previous = map->axis[own];
    }
    return true;
}

bool index_map_rises(const IndexMap *map)
{
    for (int own = 0; own < map->rank; own++)
        if (map->step[own] < 0)
            return false;
    return index_map_keeps_order(map);
}

Box index_map_cover(const IndexMap *map, const Box *box, int64_t step[MAX_RANK])
{
    Box cover = {.size.rank = map->source_rank};
    int64_t span[MAX_RANK] = {0};
    memcpy(cover.start, map->offset, sizeof cover.start);
    memset(step, 0, MAX_RANK * sizeof *step);
    for (int own = 0; own < map->rank; own++) {
        int axis = map->axis[own];
        if (axis == NO_AXIS)
            continue;
        int64_t reach = map->step[own] * max64(box->size.dim[own] - 1, 0);
        cover.start[axis] += map->step[own] * box->start[own] + min64(reach, 0);
        span[axis] += llabs(reach);
        step[axis] = reach ? common_divisor(step[axis], llabs(map->step[own])) : step[axis];
    }
    for (int axis = 0; axis < map->source_rank; axis++) {
        step[axis] = max64(step[axis], 1);
        cover.size.dim[axis] = span[axis] / step[axis] + 1;
    }
    return cover;
}
