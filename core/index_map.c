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

IndexMap index_map_broadcast(const Shape *stored, bool reversed, int rank)
{
    IndexMap map = {.source_rank = stored->rank};
    for (int own = stored->rank - rank; own < stored->rank; own++) {
        int axis = reversed ? stored->rank - 1 - own : own;
        index_map_add_axis(&map, own < 0 || stored->dim[axis] == 1 ? NO_AXIS : axis, 1);
    }
    return map;
}

IndexMap index_map_inverse(const IndexMap *map)
{
    IndexMap inverse = {.source_rank = map->rank};
    for (int axis = 0; axis < map->source_rank; axis++) {
        int own = map->rank - 1;
        while (own > NO_AXIS && map->axis[own] != axis)
            own--;
        index_map_add_axis(&inverse, own, 1);
    }
    return inverse;
}

void index_map_swap(IndexMap *map, int a, int b)
{
    IndexMap exchange = index_map_identity(map->rank);
    exchange.axis[a] = b;
    exchange.axis[b] = a;
    *map = index_map_compose(&exchange, map);
}

uint32_t index_map_axes(const IndexMap *map, uint32_t axes)
{
    uint32_t found = 0;
    for (int own = 0; own < map->rank; own++)
        found |= map->axis[own] == NO_AXIS ? 0 : (axes >> own & 1) << map->axis[own];
    return found;
}

uint32_t index_map_unpaired(const IndexMap *map)
{
    return (uint32_t)((UINT64_C(1) << map->source_rank) - 1) & ~index_map_axes(map, UINT32_MAX);
}

Box index_map_box(const IndexMap *map, const Box *box)
{
    Box shown = {.size.rank = map->source_rank};
    for (int axis = 0; axis < map->source_rank; axis++)
        shown.size.dim[axis] = 1;
    for (int own = 0; own < map->rank; own++) {
        if (map->axis[own] != NO_AXIS) {
            shown.start[map->axis[own]] = box->start[own];
            shown.size.dim[map->axis[own]] = box->size.dim[own];
        }
    }
    return shown;
}

Shape index_map_chunks(const IndexMap *map, const Shape *chunks)
{
    Shape mapped = {.rank = chunks->rank ? map->rank : 0};
    for (int own = 0; own < mapped.rank; own++)
        mapped.dim[own] = map->axis[own] == NO_AXIS ? 1 : chunks->dim[map->axis[own]];
    return mapped;
}

bool index_map_repeats(const IndexMap *map, const Shape *shape)
{
    for (int own = 0; own < map->rank; own++)
        if (map->axis[own] == NO_AXIS && shape->dim[own] != 1)
            return true;
    return false;
}

bool index_map_is_in_order(const IndexMap *map, const Shape *shape)
{
    return !index_map_repeats(map, shape) && index_map_keeps_order(map);
}
