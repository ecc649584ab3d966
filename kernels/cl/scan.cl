/* Running sums along lines. scan/device.c defines SEGMENT, and OF, which picks a kind's names from
 * running_sums.cl. Sums in the workspace lie as outer x segments x inner. The carry has two for
 * each line: that of the finished segments, and then that of the open one. */

typedef OF(element) Element;
typedef OF(sum) Sum;
typedef OF(result) Result;

typedef struct {
    u32 outer, length, inner;
    u32 segments;
    u32 skipped; /* the elements of the first segment that earlier blocks had */
    u32 resumes; /* the lines began in an earlier block */
    u32 has_carry;
} Block;

/* A work-item's part of a line. */
typedef struct {
    u32 line, segment;
    u32 first, count;
} Part;

FUNCTION Part part_of(Block block, u32 item)
{
    u32 row = item / block.inner;
    u32 outer = row / block.segments;
    Part part = {outer * block.inner + item % block.inner, row % block.segments, 0, 0};
    u32 start = part.segment ? part.segment * SEGMENT - block.skipped : 0;
    u32 end = part.segment + 1 < block.segments ? (part.segment + 1) * SEGMENT - block.skipped
                                                : block.length;
    part.first = (outer * block.length + start) * block.inner + item % block.inner;
    part.count = outer < block.outer ? end - start : 0;
    return part;
}

/* For lines that have no segments: a work-item for each. */
kernel void scan_lines(global char *output, long output_offset, global const char *input,
                       long input_offset, global char *carries, long carry_offset, Block block)
{
    Part part = part_of(block, get_global_id(0));
    if (part.count == 0)
        return;
    global const Element *restrict from =
        (global const Element *)(input + input_offset) + part.first;
    global Result *restrict to = (global Result *)(output + output_offset) + part.first;
    global Sum *carry = (global Sum *)(carries + carry_offset) + part.line;
    Sum sum = block.resumes ? *carry : OF(zero)();
    for (u32 i = 0; i < part.count * block.inner; i += block.inner) {
        sum = OF(add)(sum, from[i]);
        to[i] = OF(finish)(sum);
    }
    if (block.has_carry)
        *carry = sum;
}

/* Leaves each segment's sum, and after all of those what each starts from. */
kernel void sum_segments(global char *workspace, long offset, global const char *input,
                         long input_offset, global char *carries, long carry_offset, Block block)
{
    Part part = part_of(block, get_global_id(0));
    if (part.count == 0)
        return;
    global const Element *from = (global const Element *)(input + input_offset) + part.first;
    global Sum *sums = (global Sum *)(workspace + offset) + get_global_id(0);
    u32 lines = block.outer * block.inner;
    Sum sum = block.resumes && part.segment == 0
                  ? ((global Sum *)(carries + carry_offset))[lines + part.line]
                  : OF(zero)();
    sums[lines * block.segments] = sum;
    for (u32 i = 0; i < part.count * block.inner; i += block.inner)
        sum = OF(add)(sum, from[i]);
    *sums = sum;
}

/* Gives each segment the sum of those before it, after the two arrays above. A work-item for each
 * line. */
kernel void scan_segments(global char *workspace, long offset, global char *carries,
                          long carry_offset, Block block)
{
    u32 line = get_global_id(0);
    u32 lines = block.outer * block.inner;
    if (line >= lines)
        return;
    u32 first = line / block.inner * block.segments * block.inner + line % block.inner;
    global const Sum *restrict sums = (global const Sum *)(workspace + offset) + first;
    global Sum *restrict bases =
        (global Sum *)(workspace + offset) + 2 * lines * block.segments + first;
    global Sum *carry = (global Sum *)(carries + carry_offset) + line;
    Sum base = block.resumes ? *carry : OF(zero)();
    u32 finished = (block.skipped + block.length) / SEGMENT;
    for (u32 i = 0; i < finished * block.inner; i += block.inner) {
        bases[i] = base;
        base = OF(merge)(base, sums[i]);
    }
    if (finished < block.segments)
        bases[finished * block.inner] = base;
    if (block.has_carry) {
        carry[0] = base;
        carry[lines] = finished < block.segments ? sums[finished * block.inner] : OF(zero)();
    }
}

kernel void finish_segments(global char *output, long output_offset, global const char *input,
                            long input_offset, global char *workspace, long offset, Block block)
{
    Part part = part_of(block, get_global_id(0));
    if (part.count == 0)
        return;
    global const Element *restrict from =
        (global const Element *)(input + input_offset) + part.first;
    global Result *restrict to = (global Result *)(output + output_offset) + part.first;
    global const Sum *sums = (global const Sum *)(workspace + offset) + get_global_id(0);
    u32 count = block.outer * block.inner * block.segments;
    Sum sum = sums[count];
    Sum base = sums[2 * count];
    for (u32 i = 0; i < part.count * block.inner; i += block.inner) {
        sum = OF(add)(sum, from[i]);
        to[i] = OF(finish)(OF(merge)(base, sum));
    }
}
