#include "pipeline/plan/common_box.h"

#include "core/sizes.h"

/* The length, up to `most`, that cuts an extent into the fewest even pieces. */
static int64_t even_piece(int64_t extent, int64_t most)
{
    return divide_up(extent, divide_up(extent, max64(most, 1)));
}

Shape common_box(const Shape *shape, Shape written, const Shape *read, int64_t limit,
                 int64_t largest)
{
    Shape chunk = shape_collapsed(shape, UINT32_MAX);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t extent = shape->dim[axis];
        int64_t unit = written.dim[axis];
        int64_t most = clamp64(largest / shape_elements(&chunk), 1, read->dim[axis]);
        if (unit >= extent) {
            chunk.dim[axis] = even_piece(extent, most);
        } else if (unit > most) {
            for (chunk.dim[axis] = most; unit % chunk.dim[axis] != 0;)
                chunk.dim[axis]--;
        } else {
            int64_t units = divide_up(extent, unit);
            int64_t factor =
                min64(most == extent ? units : most / unit, limit / shape_elements(&written));
            chunk.dim[axis] = written.dim[axis] = min64(even_piece(units, factor) * unit, extent);
        }
    }
    return chunk;
}
