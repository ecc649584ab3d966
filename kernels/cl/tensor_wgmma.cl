/* The main loop of the split product on Hopper. One work-group stays on each multiprocessor and
 * takes TILES_ACROSS neighbouring tiles at a turn. A last warpgroup keeps the ring full; two others
 * multiply 64 rows each, and while one adds up its short sums the other has the tensor cores. */

#define PART_BYTES (TILE * LINE_BYTES)
#define BLOCK_BYTES (PARTS * PART_BYTES)
#define STEPS_PER_SUM (SUM_DEPTH / 16)
#define SUMS_DEEP (BLOCK_DEPTH / SUM_DEPTH)

/* The place of a turn's first tile. */
INLINE int2 turn_place(const Task *task, int turn)
{
    if (TILES_ACROSS == 1)
        return tile_place(task, turn);
    if (task->triangle) {
        /* There are (r + 1)^2 / 4 pairs above row r. */
        int row = (int)sqrt(4.0F * turn + 1);
        row -= (row + 1) * (row + 1) / 4 > turn;
        return (int2)(row, 2 * (turn - (row + 1) * (row + 1) / 4));
    }
    Task halved = *task;
    halved.right.lines = (task->right.lines + 1) / 2;
    return tile_place(&halved, turn) * (int2)(1, 2);
}

INLINE void fill_ring(Cursor cursor, const Task *task, int turns, global const uint4 *left,
                      global const uint4 *right)
{
    i64 blocks = blocks_deep(task->depth);
    for (int turn = get_group_id(0); turn < turns; turn += get_num_groups(0)) {
        int2 place = turn_place(task, turn);
#pragma unroll 1
        for (int block = 0; block < blocks; block++, advance(&cursor)) {
            claim_stage(cursor, STAGE_BYTES);
            copy_to_stage(cursor, left_block(cursor),
                          left + (place.x * blocks + block) * BLOCK_PIECES, BLOCK_BYTES);
            UNROLLED for (int i = 0; i < TILES_ACROSS; i++)
            {
                int column = min(place.y + i, tiles_along(task->right.lines) - 1);
                copy_to_stage(cursor, right_block(cursor) + i * BLOCK_BYTES,
                              right + (column * blocks + block) * BLOCK_PIECES, BLOCK_BYTES);
            }
        }
    }
}

/* Left alone, the warpgroups tend to multiply side by side and then both add, which only two parts
 * are enough work to hide. So each waits at a barrier of its own until the other has started a sum.
 */
#define ALTERNATES (PARTS == 1 && !IS_FAST)

INLINE void await_lead(u32 warpgroup)
{
    if (ALTERNATES)
        asm volatile("bar.sync %0, 256;" : : "r"(FIRST_FREE_BARRIER + warpgroup) : "memory");
}

INLINE void pass_lead(u32 warpgroup)
{
    if (ALTERNATES)
        asm volatile("bar.arrive %0, 256;" : : "r"(FIRST_FREE_BARRIER + 1 - warpgroup) : "memory");
}

INLINE u32 own_rows(Cursor stage, u32 warpgroup)
{
    return left_block(stage) + warpgroup * (PART_BYTES / 2);
}

#if IS_FAST
/* The tensor cores do all the adding. */
INLINE void sum_tiles(Fragments sum[TILES_ACROSS], Cursor *cursor, u32 warpgroup, int blocks)
{
    u32 previous = 0;
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        await_stage(*cursor);
        UNROLLED for (int i = 0; i < TILES_ACROSS; i++) begin_products(sum[i][0]);
        UNROLLED for (int i = 0; i < TILES_ACROSS; i++) multiply_lines(
            sum[i][0], own_rows(*cursor, warpgroup), right_block(*cursor) + i * BLOCK_BYTES, true);
        commit_products();
        await_earlier_products();
        if (block > 0)
            release(previous);
        previous = emptied_barrier(*cursor);
    }
    UNROLLED for (int i = 0; i < TILES_ACROSS; i++) await_products(sum[i][0]);
    release(previous);
}
#else
/* Makes one of a stage's short sums, which go through the depth of one tile after another. */
INLINE void make_short_sum(Sums sum, Cursor stage, u32 warpgroup, int number)
{
    u32 left = own_rows(stage, warpgroup);
    u32 right = right_block(stage) + number / SUMS_DEEP * BLOCK_BYTES;
    await_lead(warpgroup);
    begin_products(sum);
    /* Tensor cores truncate to the size of the sum, so the products with a low part go first. */
    UNROLLED for (int product = 2 * PARTS - 2; product >= 0;
                  product--) UNROLLED for (int i = 0; i < STEPS_PER_SUM; i++)
        multiply_step(sum, left + (product == 2) * PART_BYTES, right + (product == 1) * PART_BYTES,
                      number % SUMS_DEEP * STEPS_PER_SUM + i, product < 2 * PARTS - 2 || i > 0);
    commit_products();
    pass_lead(warpgroup);
    await_products(sum);
}

INLINE void sum_tiles(Fragments sum[TILES_ACROSS], Cursor *cursor, u32 warpgroup, int blocks)
{
    enum { SUMS = TILES_ACROSS * SUMS_DEEP };
    Fragments short_sum;
    clear_fragments(short_sum);
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        await_stage(*cursor);
        UNROLLED for (int number = 0; number < SUMS; number++)
        {
            make_short_sum(short_sum[0], *cursor, warpgroup, number);
            if (number == SUMS - 1)
                release(emptied_barrier(*cursor));
            EACH_FRAGMENT(down, across)
            UNROLLED for (int i = 0; i < 4; i++) sum[number / SUMS_DEEP][down][across][i] +=
                short_sum[down][across][i];
        }
    }
}
#endif

/* Uses up the sums. A loop that is not unrolled halves the code. */
INLINE void finish_tiles(Fragments sum[TILES_ACROSS], const Task *task, int2 place, global Sum *out,
                         global const Line *left_lines, global const Line *right_lines,
                         global RedoFlag *redo)
{
    int end = min(place.y + TILES_ACROSS, tiles_along(task->right.lines));
#pragma unroll 1
    do {
        finish_tile(sum[0], task, place, out, left_lines, right_lines, redo, 0);
        EACH_FRAGMENT(down, across)
        UNROLLED for (int i = 0; i < 4; i++) sum[0][down][across][i] =
            sum[TILES_ACROSS - 1][down][across][i];
    } while (TILES_ACROSS > 1 && ++place.y < end);
}

MULTIPLY_KERNEL(TILE_ITEMS + 128)
{
    local uint4 memory[RING_PIECES];
    Cursor cursor = open_ring(memory);
    u32 warpgroup = warpgroup_number();
    if (warpgroup == TILE_ITEMS / 128) {
        give_registers();
        if (get_local_id(0) == TILE_ITEMS)
            fill_ring(cursor, &task, tiles, left, right);
        return;
    }
    take_registers();
    if (warpgroup == 1)
        pass_lead(warpgroup);
#pragma unroll 1
    for (int turn = get_group_id(0); turn < tiles; turn += get_num_groups(0)) {
        Fragments sum[TILES_ACROSS];
        UNROLLED for (int i = 0; i < TILES_ACROSS; i++) clear_fragments(sum[i]);
        sum_tiles(sum, &cursor, warpgroup, blocks_deep(task.depth));
        finish_tiles(sum, &task, turn_place(&task, turn), out, left_lines, right_lines, redo);
    }
    if (warpgroup == 0)
        await_lead(warpgroup);
}
