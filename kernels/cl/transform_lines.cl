/* Moves lines to and from the whole complex ones that VkFFT transforms. opencl/transform.c defines
 * Real, Complex and the kinds. Offsets count Reals, and `length` is along the last axis. */

/* The other half of a half spectrum stays zero. The values that have no mirror image are halved, so
 * that the result is twice the real part of the transform. */
kernel void widen(global const Real *from, u64 offset, global Complex *lines, u64 count, u64 length,
                  u32 kind)
{
    u64 position = get_global_id(0);
    if (position >= count)
        return;
    global const Complex *values = (global const Complex *)(from + offset);
    Complex value = 0;
    if (kind == COMPLEX) {
        value = values[position];
    } else if (kind == REAL_TO_HALF) {
        value.x = from[offset + position];
    } else {
        u64 column = position % length;
        if (2 * column <= length)
            value = values[position / length * (length / 2 + 1) + column];
        if (column == 0 || 2 * column == length)
            value *= (Real)0.5f;
        /* With one axis these take no part in the result, even if they are NaN. */
        if ((column == 0 || 2 * column == length) && kind == HALF_LINE_TO_REAL)
            value.y = 0;
    }
    lines[position] = value;
}

kernel void narrow(global Real *to, u64 offset, global const Complex *lines, u64 count, u64 length,
                   u32 kind)
{
    u64 position = get_global_id(0);
    if (position >= count)
        return;
    global Complex *values = (global Complex *)(to + offset);
    Complex value = lines[position];
    if (kind == COMPLEX)
        values[position] = value;
    else if (kind != REAL_TO_HALF)
        to[offset + position] = 2 * value.x;
    else if (2 * (position % length) <= length)
        values[position / length * (length / 2 + 1) + position % length] = value;
}
