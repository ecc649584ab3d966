/* The main loop of the split product in plain OpenCL C: the reference for the others, which lets
 * the splitting be tested on any device. */

INLINE float8 load_piece(global const uint4 *block, int part, int line, int piece)
{
    return vload_half8(0, (global const half *)(block + piece_index(part, line, piece)));
}

INLINE float block_product(global const uint4 *left, global const uint4 *right, int row, int column)
{
    float8 sum = 0;
    for (int piece = 0; PARTS == 2 && piece < PIECES_DEEP; piece++)
        sum += load_piece(left, 1, row, piece) * load_piece(right, 0, column, piece) +
               load_piece(left, 0, row, piece) * load_piece(right, 1, column, piece);
    for (int piece = 0; piece < PIECES_DEEP; piece++)
        sum += load_piece(left, 0, row, piece) * load_piece(right, 0, column, piece);
    float4 folded = sum.lo + sum.hi;
    return folded.x + folded.y + (folded.z + folded.w);
}

MULTIPLY_KERNEL(TILE_ITEMS)
{
    local u32 shared;
    if (get_group_id(0) >= tiles)
        return;
    int2 place = tile_place(&task, get_group_id(0));
    int2 corner = item_corner((int2)(0, 0));
    int blocks = blocks_deep(task.depth);
    left += (i64)place.x * blocks * BLOCK_PIECES;
    right += (i64)place.y * blocks * BLOCK_PIECES;
    Fragments sum;
    clear_fragments(sum);
    for (int block = 0; block < blocks; block++, left += BLOCK_PIECES, right += BLOCK_PIECES)
        EACH_FRAGMENT(down, across)
    for (int i = 0; i < 4; i++)
        sum[down][across][i] += block_product(left, right, corner.x + 16 * down + i / 2 * 8,
                                              corner.y + 8 * across + i % 2);
    finish_tile(sum, &task, place, out, left_lines, right_lines, redo, &shared);
}
