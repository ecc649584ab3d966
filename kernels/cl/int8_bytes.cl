/* Products of bytes, which are their own single plane. */

/* Up to 4 bytes that follow each other, of which `present` are inside the matrix. */
INLINE u32 load_word(global const u8 *first, int present, bool is_aligned)
{
    if (is_aligned && present >= 4)
        return *(global const u32 *)first;
    u32 word = 0;
#pragma unroll 1
    for (int i = 0; i < min(present, 4); i++)
        word |= (u32)first[i] << 8 * i;
    return word;
}

/* Work-group (d, t) packs block d of tile t, and each work-item one piece of 4 lines. */
kernel void pack(const Side side, int depth, global const u8 *source, global uint4 *packed)
{
    int item = get_local_id(0);
    int line = 4 * (item % 8 + item / 64 * 8);
    int piece = item / 8 % 8;
    int first_line = get_group_id(1) * TILE + line;
    int first_step = get_group_id(0) * BLOCK_BYTES + 16 * piece;
    int lines = (int)side.lines - first_line;
    int steps = depth - first_step;
    bool along_depth = side.depth_stride == 1;
    i64 pitch = along_depth ? side.line_stride : side.depth_stride;
    bool is_aligned = (side.offset | pitch) % 4 == 0;
    source += side.offset + first_line * side.line_stride + first_step * side.depth_stride;
    packed += ((i64)get_group_id(1) * get_num_groups(0) + get_group_id(0)) * BLOCK_PIECES;

    u32 word[16];
    if (is_aligned && lines >= 4 && steps >= 16) {
        UNROLLED for (int i = 0; i < 16; i++) word[i] =
            *(global const u32 *)(source + (along_depth ? i / 4 * pitch + i % 4 * 4 : i * pitch));
    } else {
        UNROLLED for (int i = 0; i < 16; i++) word[i] = load_word(
            source + (along_depth ? i / 4 * pitch + i % 4 * 4 : i * pitch),
            along_depth ? (i / 4 < lines ? steps - i % 4 * 4 : 0) : (i < steps ? lines : 0),
            is_aligned);
    }
    UNROLLED for (int i = 0; i < 4; i++)
    {
        u32 byte[16];
        UNROLLED for (int step = 0; step < 16; step++) byte[step] = word[step] >> 8 * i;
        packed[piece_index(line + i, piece)] =
            along_depth ? (uint4)(word[4 * i], word[4 * i + 1], word[4 * i + 2], word[4 * i + 3])
                        : join_piece(byte);
    }
}

/* Stores so many strips that lie side by side, from `corner` in the patch. */
INLINE void finish_strips(int (*sum)[4], int strips, const Task *task, Unit unit, int2 corner,
                          global void *sums, global const Choice *choice)
{
    corner += unit.place * PATCH + lane_corner(get_local_id(0) % 32);
    int rows = (int)task->left.lines - corner.x;
    int columns = (int)task->right.lines - corner.y;
    i64 pitch = task->out_pitch;
    global double *out = (global double *)sums + task->out_offset + corner.x * pitch + corner.y;
    if (rows > 8 && columns > strips * STRIP_COLUMNS - 7 && (task->out_offset | pitch) % 2 == 0) {
        UNROLLED for (int first = 0; first < 4 * strips; first += 2)
        {
            /* The loads go first, since none could pass a store. */
            double2 old[4];
#define PAIR(i) *(global double2 *)(out + i % 2 * 8 * pitch + 8 * (first + i / 2))
            UNROLLED for (int i = 0; i < 4; i++) old[i] = task->accumulate ? PAIR(i) : 0;
            UNROLLED for (int i = 0; i < 4; i++) PAIR(i) =
                old[i] +
                (double2)(sum[first + i / 2][i % 2 * 2], sum[first + i / 2][i % 2 * 2 + 1]);
        }
        return;
    }
    UNROLLED for (int across = 0; across < 4 * strips; across++)
        UNROLLED for (int i = 0; i < 4; i++)
    {
        int row = i / 2 * 8;
        int column = 8 * across + i % 2;
        global double *place = out + row * pitch + column;
        if (row < rows && column < columns)
            *place = (task->accumulate ? *place : 0) + sum[across][i];
    }
}
