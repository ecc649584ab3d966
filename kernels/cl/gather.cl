/* take_along_axis. sort/gather.c defines Element. The three arrays are dense, and the inputs repeat
 * along the axes where their strides are 0. */

typedef struct {
    u32 count, rank;
    u32 length, pitch; /* of the axis that is taken from */
    u32 extent[MAX_RANK], value_stride[MAX_RANK], index_stride[MAX_RANK];
} Gathering;

kernel void gather(global char *output, long output_offset, global const char *values,
                   long values_offset, global const char *indexes, long indexes_offset,
                   Gathering gathering)
{
    u32 to = get_global_id(0);
    if (to >= gathering.count)
        return;
    u32 from = 0;
    u32 place = 0;
    for (u32 axis = gathering.rank, rest = to; axis-- > 0; rest /= gathering.extent[axis]) {
        from += rest % gathering.extent[axis] * gathering.value_stride[axis];
        place += rest % gathering.extent[axis] * gathering.index_stride[axis];
    }
    /* A device goes on after the fault that a wrong index is. */
    u32 index = min(((global const u32 *)(indexes + indexes_offset))[place], gathering.length - 1);
    ((global Element *)(output + output_offset))[to] =
        ((global const Element *)(values + values_offset))[from + index * gathering.pitch];
}
