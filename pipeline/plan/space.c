#include "pipeline/plan/space.h"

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
