/* The main loop of the int8 product on Hopper. One work-group stays on each multiprocessor, and two
 * neighbours take units in turn, a half each. A last warp keeps the ring full, and two warpgroups
 * multiply 64 rows each. */

/* The right side's two tiles follow each other. */
INLINE void fill_unit(Cursor *cursor, global const uint4 *left, global const uint4 *right,
                      int blocks)
{
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        claim_stage(*cursor, STAGE_BYTES);
        copy_to_stage(*cursor, left_block(*cursor), left + block * BLOCK_PIECES, LEFT_BYTES);
        UNROLLED for (int tile = 0; tile < 2; tile++)
            copy_to_stage(*cursor, right_block(*cursor) + tile * LEFT_BYTES,
                          right + (tile * blocks + block) * BLOCK_PIECES, LEFT_BYTES);
    }
}

INT8_KERNEL(TILE_ITEMS + 32)
{
    local uint4 memory[RING_PIECES];
    Cursor cursor = open_ring(memory);
    u32 warpgroup = warpgroup_number();
    u32 own = get_group_id(0) % 2;
    int units = count_units(&task, choice);
    int step = get_num_groups(0) / 2;
    if (warpgroup == TILE_ITEMS / 128) {
        if (get_local_id(0) > TILE_ITEMS)
            return;
#pragma unroll 1
        for (int number = get_group_id(0) / 2; number < units; number += step) {
            Unit unit = find_unit(&task, number);
            if (is_wanted(unit.patch, choice))
                fill_unit(&cursor, left + left_start(&task, unit, own, blocks),
                          right + right_start(&task, unit, 0, blocks), blocks);
        }
        return;
    }
    Sums sum = {0};
#pragma unroll 1
    for (int number = get_group_id(0) / 2; number < units; number += step) {
        Unit unit = find_unit(&task, number);
        if (!is_wanted(unit.patch, choice))
            continue;
        sum_stages(sum, &cursor, warpgroup, blocks);
        finish_strips(sum, PATCH / STRIP_COLUMNS, &task, unit,
                      (int2)(own * TILE + get_local_id(0) / 32 * STRIP_ROWS, 0), out, choice);
    }
}
