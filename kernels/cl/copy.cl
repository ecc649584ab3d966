/* Copies between dense bytes and strided ones. opencl/held.c defines COPY_RANK. */

/* All 64-bit words, as on the host. The axes run from the fastest on, and count words of `width`
 * bytes; the offsets and strides count bytes. */
typedef struct {
    i64 count, width, gathers;
    i64 dense_offset, strided_offset;
    i64 rank;
    i64 extent[COPY_RANK];
    i64 stride[COPY_RANK];
} WordCopy;

#define MOVE(Word) *(global Word *)to = *(global const Word *)from

kernel void copy_words(const WordCopy copy, global u8 *dense, global u8 *strided)
{
    u32 position = get_global_id(0);
    if (position >= (u32)copy.count)
        return;
    dense += copy.dense_offset + position * copy.width;
    i64 offset = copy.strided_offset;
#pragma unroll
    for (int axis = 0; axis < COPY_RANK; axis++) {
        if (axis < copy.rank) {
            offset += position % (u32)copy.extent[axis] * copy.stride[axis];
            position /= (u32)copy.extent[axis];
        }
    }
    global u8 *to = copy.gathers ? dense : strided + offset;
    global const u8 *from = copy.gathers ? strided + offset : dense;
    if (copy.width == 16)
        MOVE(uint4);
    else if (copy.width == 8)
        MOVE(u64);
    else if (copy.width == 4)
        MOVE(u32);
    else if (copy.width == 2)
        MOVE(u16);
    else
        MOVE(u8);
}
