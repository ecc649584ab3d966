#include "pipeline/plan/space.h"

#include "core/sizes.h"

int space_add_axis(Space *space, int64_t extent)
{
    if (space->shape.rank == MAX_RANK)
        return NO_AXIS;
    space->shape.dim[space->shape.rank] = extent;
    return space->shape.rank++;
}

Box space_box(const Box *box, const IndexMap *along, const Shape *shape)
{
    Box needed = {.size = *shape};
    for (int own = 0; own < shape->rank; own++) {
        if (along->axis[own] == NO_AXIS)
            continue;
        needed.start[own] = box->start[along->axis[own]];
        needed.size.dim[own] = box->size.dim[along->axis[own]];
    }
    return needed;
}

Box space_array_box(const Box *box, const SpaceArray *array)
{
    Shape shape = source_shape(array->source);
    Reach reach[MAX_RANK];
    for (int own = 0; own < shape.rank; own++) {
        reach[own] = array->reach ? array->reach[own] : reach_along(0);
        reach[own].axis = array->along.axis[own];
    }
    return array->reach ? reach_box(reach, box, &shape) : space_box(box, &array->along, &shape);
}

Reach reach_along(int axis)
{
    return (Reach){axis, .step = 1};
}

int64_t reach_span(const Reach *reach, int64_t count)
{
    return count == 0 ? 0 : (count - 1) * reach->step + 1 + reach->before + reach->after;
}

Box reach_box(const Reach *reach, const Box *box, const Shape *shape)
{
    Box needed = {.size = *shape};
    for (int own = 0; own < shape->rank; own++) {
        const Reach *along = &reach[own];
        if (along->axis == NO_AXIS)
            continue;
        int64_t start = along->first + box->start[along->axis] * along->step - along->before;
        int64_t end = start + reach_span(along, box->size.dim[along->axis]);
        needed.start[own] = clamp64(start, 0, shape->dim[own]);
        needed.size.dim[own] = clamp64(end, 0, shape->dim[own]) - needed.start[own];
    }
    return needed;
}
