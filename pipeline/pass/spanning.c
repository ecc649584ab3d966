#include "pipeline/pass/spanning.h"

bool spanning_equal(const Spanning *a, const Spanning *b)
{
    return a->ops == b->ops && a->variant == b->variant && a->axes == b->axes &&
           memcmp(a->axis, b->axis, sizeof a->axis) == 0 &&
           memcmp(a->length, b->length, sizeof a->length) == 0;
}

uint32_t spanning_axes(const Spanning *spanning)
{
    uint32_t axes = 0;
    for (int i = 0; i < spanning->axes; i++)
        axes |= 1U << spanning->axis[i];
    return axes;
}

static Shape with_extents(const Spanning *spanning, Shape shape, const int64_t *extent)
{
    for (int i = 0; i < spanning->axes; i++)
        shape.dim[spanning->axis[i]] = extent[i];
    return shape;
}

Shape spanning_input(const Spanning *spanning, const Shape *shape)
{
    return with_extents(spanning, *shape, spanning->taken);
}

Shape spanning_output(const Spanning *spanning, const Shape *shape)
{
    return with_extents(spanning, *shape, spanning->given);
}

void spanning_strides(const Spanning *spanning, const Shape *shape, int64_t *stride)
{
    int64_t step = 1;
    for (int i = spanning->axes - 1; i >= 0; i--) {
        stride[spanning->axis[i]] = step;
        step *= shape->dim[spanning->axis[i]];
    }
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (spanning_axes(spanning) >> axis & 1)
            continue;
        stride[axis] = step;
        step *= shape->dim[axis];
    }
}
