/* The main loop of the split product on Hopper. One work-group stays on each multiprocessor and
 * takes tiles in turn. A last warp keeps a ring of STAGES blocks full with bulk copies; two
 * warpgroups multiply 64 rows each, and while one adds up its short sums the other has the tensor
 * cores. The OpenCL compiler refuses wgmma, so those lines are comments until
 * opencl/product_tensor.c uncovers them in the PTX. */

#define HOPPER(text) "//HOPPER " text
#define PART_BYTES (TILE * PIECES_DEEP * 16)
#define BLOCK_BYTES (PARTS * PART_BYTES)
#define STAGES (6 / PARTS)
#define SWIZZLE_BYTES 1024

/* A place in the ring. Addresses are in shared memory. */
typedef struct {
    u32 blocks;
    u32 barriers;
    u32 stage;
    u32 lap;
} Cursor;

INLINE u32 left_block(Cursor cursor)
{
    return cursor.blocks + cursor.stage * 2 * BLOCK_BYTES;
}

INLINE u32 filled_barrier(Cursor cursor)
{
    return cursor.barriers + 16 * cursor.stage;
}

INLINE u32 emptied_barrier(Cursor cursor)
{
    return filled_barrier(cursor) + 8;
}

INLINE void advance(Cursor *cursor)
{
    bool wraps = cursor->stage == STAGES - 1;
    cursor->stage = wraps ? 0 : cursor->stage + 1;
    cursor->lap ^= wraps;
}

INLINE void await(u32 barrier, u32 lap)
{
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p "
                 "bra again; }"
                 :
                 : "r"(barrier), "r"(lap)
                 : "memory");
}

/* Each warp reports once that it is done with a stage. */
INLINE void release(u32 barrier)
{
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }"
        :
        : "r"(barrier), "r"((u32)get_local_id(0) % 32)
        : "memory");
}

INLINE void copy_block(u32 to, global const uint4 *from, u32 barrier)
{
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(to), "l"((u64)from), "r"(BLOCK_BYTES), "r"(barrier)
        : "memory");
}

INLINE void fill_ring(Cursor cursor, const Task *task, int tiles, global const uint4 *left,
                      global const uint4 *right)
{
    int blocks = blocks_deep(task->depth);
    for (int tile = get_group_id(0); tile < tiles; tile += get_num_groups(0)) {
        int2 place = tile_place(task, tile);
#pragma unroll 1
        for (int block = 0; block < blocks; block++, advance(&cursor)) {
            u32 filled = filled_barrier(cursor);
            await(emptied_barrier(cursor), cursor.lap ^ 1);
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                         :
                         : "r"(filled), "r"(2 * BLOCK_BYTES)
                         : "memory");
            copy_block(left_block(cursor), left + ((i64)place.x * blocks + block) * BLOCK_PIECES,
                       filled);
            copy_block(left_block(cursor) + BLOCK_BYTES,
                       right + ((i64)place.y * blocks + block) * BLOCK_PIECES, filled);
        }
    }
}

/* Rows of 128 bytes, swizzled in groups of 8. */
INLINE u64 descriptor(u32 address)
{
    return (address & 0x3ffff) >> 4 | 1UL << 16 | (u64)(SWIZZLE_BYTES >> 4) << 32 | 1UL << 62;
}

#define FRAGMENT(n) "+f"(sum[0][n][0]), "+f"(sum[0][n][1]), "+f"(sum[0][n][2]), "+f"(sum[0][n][3])
#define FOUR_FRAGMENTS(n) FRAGMENT(n), FRAGMENT(n + 1), FRAGMENT(n + 2), FRAGMENT(n + 3)
#define ALL_FRAGMENTS FOUR_FRAGMENTS(0), FOUR_FRAGMENTS(4), FOUR_FRAGMENTS(8), FOUR_FRAGMENTS(12)

/* Starts sum = left * right over one block's depth, plus the old sum if `keep`. */
INLINE void multiply_parts(Fragments sum, u32 left, u32 right, bool keep)
{
    UNROLLED for (int step = 0; step < BLOCK_DEPTH / 16; step++) asm volatile(
        HOPPER("{ .reg .pred p; setp.ne.u32 p, %66, 0; "
               "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
               "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
               "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
               "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
               "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
               "}, %64, %65, p, 1, 1, 0, 0; }") : ALL_FRAGMENTS : "l"(descriptor(left) + 2 * step),
        "l"(descriptor(right) + 2 * step), "r"((u32)(keep || step > 0)));
}

INLINE void start_block(Fragments sum, Cursor cursor, u32 warpgroup, bool keep)
{
    u32 left = left_block(cursor) + warpgroup * (PART_BYTES / 2);
    u32 right = left_block(cursor) + BLOCK_BYTES;
    await(filled_barrier(cursor), cursor.lap);
    asm volatile(HOPPER("wgmma.fence.sync.aligned;") : ALL_FRAGMENTS : : "memory");
    /* Tensor cores truncate to the size of the sum, so the small products go first. */
    if (PARTS == 2) {
        multiply_parts(sum, left + PART_BYTES, right, keep);
        multiply_parts(sum, left, right + PART_BYTES, true);
    }
    multiply_parts(sum, left, right, keep || PARTS == 2);
    asm volatile(HOPPER("wgmma.commit_group.sync.aligned;") : : : "memory");
}

INLINE void await_products(Fragments sum)
{
    asm volatile(HOPPER("wgmma.wait_group.sync.aligned 0;") : ALL_FRAGMENTS : : "memory");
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
        await_products(short_sum);
        release(emptied_barrier(*cursor));
        EACH_FRAGMENT(down, across)
        UNROLLED for (int i = 0; i < 4; i++) sum[down][across][i] += short_sum[down][across][i];
    }
#else
    u32 previous = 0;
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        start_block(sum, *cursor, warpgroup, true);
        asm volatile(HOPPER("wgmma.wait_group.sync.aligned 1;") : : : "memory");
        if (block > 0)
            release(previous);
        previous = emptied_barrier(*cursor);
    }
    await_products(sum);
    release(previous);
#endif
}

MULTIPLY_KERNEL(TILE_ITEMS + 32)
{
    local uint4 memory[(2 * STAGES * BLOCK_BYTES + SWIZZLE_BYTES) / 16 + STAGES];
    u32 blocks = ((u32)(u64)memory + SWIZZLE_BYTES - 1) / SWIZZLE_BYTES * SWIZZLE_BYTES;
    Cursor cursor = {blocks, blocks + 2 * STAGES * BLOCK_BYTES, 0, 0};
    if (get_local_id(0) == 0) {
        for (Cursor each = cursor; each.stage < STAGES; each.stage++)
            asm volatile(
                "mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], 8;"
                :
                : "r"(filled_barrier(each)), "r"(emptied_barrier(each))
                : "memory");
        asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* The shuffle tells the compiler that the value is the same across a warp. */
    u32 warpgroup;
    asm volatile("shfl.sync.idx.b32 %0, %1, 0, 31, -1;"
                 : "=r"(warpgroup)
                 : "r"((u32)get_local_id(0) / 128));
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
