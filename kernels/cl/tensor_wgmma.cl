/* The main loop of the split product on Hopper. One work-group stays on each multiprocessor and
 * takes tiles in turn. A last warp keeps the ring full; two warpgroups multiply 64 rows each, and
 * while one adds up its short sums the other has the tensor cores. */

#define PART_BYTES (TILE * LINE_BYTES)

INLINE void fill_ring(Cursor cursor, const Task *task, int tiles, global const uint4 *left,
                      global const uint4 *right)
{
    int blocks = blocks_deep(task->depth);
    for (int tile = get_group_id(0); tile < tiles; tile += get_num_groups(0)) {
        int2 place = tile_place(task, tile);
#pragma unroll 1
        for (int block = 0; block < blocks; block++, advance(&cursor))
            fill_stage(cursor, left + ((i64)place.x * blocks + block) * BLOCK_PIECES,
                       right + ((i64)place.y * blocks + block) * BLOCK_PIECES);
    }
}

INLINE void start_block(Fragments sum, Cursor cursor, u32 warpgroup, bool keep)
{
    u32 left = left_block(cursor) + warpgroup * (PART_BYTES / 2);
    u32 right = right_block(cursor);
    await_stage(cursor);
    begin_products(sum[0]);
    /* Tensor cores truncate to the size of the sum, so the small products go first. */
    if (PARTS == 2) {
        multiply_lines(sum[0], left + PART_BYTES, right, keep);
        multiply_lines(sum[0], left, right + PART_BYTES, true);
    }
    multiply_lines(sum[0], left, right, keep || PARTS == 2);
    commit_products();
}

INLINE void sum_tile(Fragments sum, Cursor *cursor, u32 warpgroup, int blocks)
{
    clear_fragments(sum);
#if SHORT_SUMS
    Fragments short_sum;
    clear_fragments(short_sum);
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        start_block(short_sum, *cursor, warpgroup, false);
        await_products(short_sum[0]);
        release(emptied_barrier(*cursor));
        EACH_FRAGMENT(down, across)
        UNROLLED for (int i = 0; i < 4; i++) sum[down][across][i] += short_sum[down][across][i];
    }
#else
    u32 previous = 0;
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        start_block(sum, *cursor, warpgroup, true);
        await_earlier_products();
        if (block > 0)
            release(previous);
        previous = emptied_barrier(*cursor);
    }
    await_products(sum[0]);
    release(previous);
#endif
}

MULTIPLY_KERNEL(TILE_ITEMS + 32)
{
    local uint4 memory[RING_PIECES];
    Cursor cursor = open_ring(memory);
    u32 warpgroup = warpgroup_number();
    if (warpgroup == TILE_ITEMS / 128) {
        if (get_local_id(0) == TILE_ITEMS)
            fill_ring(cursor, &task, tiles, left, right);
        return;
    }
#pragma unroll 1
    for (int tile = get_group_id(0); tile < tiles; tile += get_num_groups(0)) {
        Fragments sum;
        sum_tile(sum, &cursor, warpgroup, blocks_deep(task.depth));
        finish_tile(sum, &task, tile_place(&task, tile), out, left_lines, right_lines, redo, 0);
    }
}
