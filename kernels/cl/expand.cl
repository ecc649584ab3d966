/* Decodes bitshuffle with LZ4, a work-group for each block of core/coded_box.h. All its work-items
 * follow the block's sequences in step, and share the copying.
 *
 * Needs LANES, which is the size of a group; LARGEST_BLOCK; and LONGEST_CODED_BLOCK. */

#define FOR_EACH_LANE(i, count) for (u32 i = get_local_id(0); i < (count); i += LANES)

/* A match has at least 4 bytes. None starts in a block's last 12, or reaches into its last 5. */
enum { SHORTEST_MATCH = 4, LAST_START = 12, LAST_LITERALS = 5 };

/* Continues a length that has filled its half of the token. May leave `at` past the end. */
FUNCTION u32 take_length(local const u8 *in, u32 *at, u32 end, u32 length)
{
    for (bool goes_on = length == 15; goes_on; ++*at) {
        u32 more = *at < end ? in[*at] : 0;
        length += more;
        goes_on = more == 255;
    }
    return length;
}

/* A match that overlaps itself repeats what came before it, so only that is read. */
FUNCTION void copy_match(local u8 *to, u32 distance, u32 length)
{
    local const u8 *from = to - distance;
    if (distance >= length) {
        FOR_EACH_LANE (i, length)
            to[i] = from[i];
    } else if (distance == 1) {
        u8 byte = *from;
        FOR_EACH_LANE (i, length)
            to[i] = byte;
    } else {
        u32 phase = (u32)get_local_id(0) % distance;
        u32 step = LANES % distance;
        FOR_EACH_LANE (i, length) {
            to[i] = from[phase];
            phase += step;
            phase -= phase >= distance ? distance : 0;
        }
    }
}

/* Whether the input from `at` to `end` is an LZ4 block of exactly so many bytes. */
FUNCTION bool decode_lz4(local const u8 *in, u32 at, u32 end, local u8 *out, u32 bytes)
{
    u32 done = 0;
    while (at < end) {
        u32 token = in[at++];
        u32 literals = take_length(in, &at, end, token >> 4);
        if (at + literals > end || done + literals > bytes)
            return false;
        FOR_EACH_LANE (i, literals)
            out[done + i] = in[at + i];
        at += literals;
        done += literals;
        if (at + 2 > end)
            return at == end && done == bytes;
        u32 distance = in[at] | in[at + 1] << 8;
        at += 2;
        u32 length = take_length(in, &at, end, token & 15) + SHORTEST_MATCH;
        if (distance == 0 || distance > done || done + LAST_START > bytes ||
            done + length + LAST_LITERALS > bytes)
            return false;
        barrier(CLK_LOCAL_MEM_FENCE);
        copy_match(out + done, distance, length);
        done += length;
    }
    return false;
}

/* Of a matrix of 8 by 8 bits. */
FUNCTION u64 transpose_bits(u64 bits)
{
    u64 moved = (bits ^ bits >> 7) & 0x00aa00aa00aa00aaUL;
    bits ^= moved ^ moved << 7;
    moved = (bits ^ bits >> 14) & 0x0000cccc0000ccccUL;
    bits ^= moved ^ moved << 14;
    moved = (bits ^ bits >> 28) & 0x00000000f0f0f0f0UL;
    return bits ^ moved ^ moved << 28;
}

/* Eight planes of bits, each of `length` bytes, make a plane of bytes. */
FUNCTION void join_planes(local u64 *out, local const u8 *planes, u32 length)
{
    FOR_EACH_LANE (i, length) {
        u64 bits = 0;
#pragma unroll
        for (u32 plane = 0; plane < 8; plane++)
            bits |= (u64)planes[plane * length + i] << 8 * plane;
        out[i] = transpose_bits(bits);
    }
}

#define JOIN_BYTES(Element)                                                       \
    FOR_EACH_LANE (i, count) {                                                    \
        Element element = 0;                                                      \
        _Pragma("unroll") for (u32 at = 0; at < sizeof(Element); at++) element |= \
            (Element)planes[at * count + i] << 8 * at;                            \
        ((global Element *)out)[i] = element;                                     \
    }

FUNCTION void join_bytes(global u8 *out, local const u8 *planes, u32 count, u32 size)
{
    if (size == 1)
        JOIN_BYTES(u8)
    else if (size == 2)
        JOIN_BYTES(u16)
    else if (size == 4)
        JOIN_BYTES(u32)
    else
        JOIN_BYTES(u64)
}

/* A damaged block lowers the first status word to 0, and writes nothing. */
kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void
expand_blocks(global const u8 *coded, long coded_offset, long table_offset, global u8 *dense,
              long dense_offset, u32 size, global u32 *status)
{
    /* The block, in the whole words that hold it; and later its planes of bytes. */
    local u64 words[LONGEST_CODED_BLOCK / 8 + 2];
    local u8 planes[LARGEST_BLOCK];
    coded += coded_offset;
    global const u32 *block = (global const u32 *)(coded + table_offset) + 4 * get_group_id(0);
    u32 from = block[0];
    u32 bytes = block[3];
    global u8 *out = dense + dense_offset + block[2];
    u32 count = bytes / size;
    if (count < 8) {
        FOR_EACH_LANE (i, bytes)
            out[i] = coded[from + i];
        return;
    }
    u32 end = from % 8 + block[1];
    FOR_EACH_LANE (i, (end + 7) / 8)
        words[i] = ((global const u64 *)coded)[from / 8 + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!decode_lz4((local const u8 *)words, from % 8, end, planes, bytes)) {
        atomic_min(status, 0);
        return;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 at = 0; at < bytes; at += count)
        join_planes(words + at / 8, planes + at, count / 8);
    barrier(CLK_LOCAL_MEM_FENCE);
    join_bytes(out, (local const u8 *)words, count, size);
}
