#include "kernels/transform.h"

int64_t transform_points(const Transform *transform)
{
    int64_t points = 1;
    for (int axis = 0; axis < transform->rank; axis++)
        points *= transform->length[axis];
    return points;
}

int64_t transform_complex_bytes(const Transform *transform, int64_t count)
{
    return count * 2 * dtype_size(transform->precision);
}

static LineLayout layout_of(const Transform *transform, bool is_real)
{
    int64_t last = transform->length[transform->rank - 1];
    LineLayout line = {
        .dtype = is_real ? transform->precision : dtype_with_parts(transform->precision),
        .extent = is_real || transform->kind == TRANSFORM_COMPLEX ? last : last / 2 + 1};
    line.bytes = transform_points(transform) / last * line.extent * dtype_size(line.dtype);
    return line;
}

LineLayout transform_input(const Transform *transform)
{
    return layout_of(transform, transform->kind == TRANSFORM_REAL_TO_HALF);
}

LineLayout transform_output(const Transform *transform)
{
    return layout_of(transform, transform->kind == TRANSFORM_HALF_TO_REAL);
}

int64_t without_factors_up_to(int64_t length, int64_t largest)
{
    for (int64_t factor = 2; factor <= largest && length > 1; factor++)
        while (length % factor == 0)
            length /= factor;
    return length;
}
