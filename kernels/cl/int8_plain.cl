/* The main loop of the int8 product in plain OpenCL C: the reference for the others, which lets all
 * the rest be tested on any device. A work-group has one tile of a unit. */

INLINE int line_product(global const uint4 *left, global const uint4 *right, int row, int column,
                        int blocks)
{
    int sum = 0;
    for (int block = 0; block < blocks; block++, left += BLOCK_PIECES, right += BLOCK_PIECES) {
        for (int piece = 0; piece < PIECES_DEEP; piece++) {
            global const LeftByte *a = (global const LeftByte *)(left + piece_index(row, piece));
            global const RightByte *b =
                (global const RightByte *)(right + piece_index(column, piece));
#pragma unroll
            for (int i = 0; i < 16; i++)
                sum += a[i] * b[i];
        }
    }
    return sum;
}

INT8_KERNEL(TILE_ITEMS)
{
    if (get_group_id(0) / 4 >= count_units(&task, choice))
        return;
    Unit unit = find_unit(&task, get_group_id(0) / 4);
    int2 tile = (int2)(get_group_id(0) % 2, get_group_id(0) / 2 % 2);
    left += left_start(&task, unit, tile.x, blocks);
    right += right_start(&task, unit, tile.y, blocks);
    int2 own = lane_corner(get_local_id(0) % 32);
    int2 first = unit.place * PATCH + tile * TILE;
    int row = get_local_id(0) / 32 * STRIP_ROWS;
    if (!is_wanted(unit.patch, choice) || first.x + row >= task.left.lines)
        return;
    for (int column = 0; column < TILE && (first.y + column) * PARTS < task.right.lines;
         column += STRIP_COLUMNS) {
        int sum[4][4];
#pragma unroll 1
        for (int i = 0; i < 16; i++)
            sum[i / 4][i % 4] = line_product(left, right, row + own.x + i % 4 / 2 * 8,
                                             column + own.y + i / 4 * 8 + i % 2, blocks);
        finish_strips(sum, 1, &task, unit, tile * TILE + (int2)(row, column), out, choice);
    }
}
