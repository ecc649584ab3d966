/* What the kernels for Hopper share: a ring of blocks in shared memory, which one work-item keeps
 * full with bulk copies, and the wgmma instructions that read it. The OpenCL compiler refuses
 * those, so they are comments until opencl/hopper.c uncovers them in the PTX. That file also
 * defines LEFT_BYTES, RIGHT_BYTES, STAGES, READING_WARPS, Accumulator and the WGMMA_ names.
 *
 * The instructions read lines of 128 bytes, in which piece p of 16 bytes of line l lies at place
 * p ^ l % 8. Addresses here are in shared memory. */

#define HOPPER(text) "//HOPPER " text
#define LINE_BYTES 128
#define SWIZZLE_BYTES (8 * LINE_BYTES)
#define STAGE_BYTES (LEFT_BYTES + RIGHT_BYTES)
/* The length of the local array of uint4 that open_ring() takes. */
#define RING_PIECES ((STAGES * STAGE_BYTES + SWIZZLE_BYTES) / 16 + STAGES)

/* A place in the ring. Whoever fills or reads it advances a cursor of their own. */
typedef struct {
    u32 blocks;
    u32 barriers;
    u32 stage;
    u32 lap;
} Cursor;

INLINE u32 left_block(Cursor cursor)
{
    return cursor.blocks + cursor.stage * STAGE_BYTES;
}

INLINE u32 right_block(Cursor cursor)
{
    return left_block(cursor) + LEFT_BYTES;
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

/* For the whole work-group to call. */
INLINE Cursor open_ring(local uint4 *memory)
{
    u32 blocks = ((u32)(u64)memory + SWIZZLE_BYTES - 1) / SWIZZLE_BYTES * SWIZZLE_BYTES;
    Cursor cursor = {blocks, blocks + STAGES * STAGE_BYTES, 0, 0};
    if (get_local_id(0) == 0) {
        for (Cursor each = cursor; each.stage < STAGES; each.stage++)
            asm volatile(
                "mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
                :
                : "r"(filled_barrier(each)), "r"(emptied_barrier(each)), "n"(READING_WARPS)
                : "memory");
        asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return cursor;
}

/* The shuffle tells the compiler that the value is the same across a warp. */
INLINE u32 warpgroup_number(void)
{
    u32 warpgroup;
    asm volatile("shfl.sync.idx.b32 %0, %1, 0, 31, -1;"
                 : "=r"(warpgroup)
                 : "r"((u32)get_local_id(0) / 128));
    return warpgroup;
}

/* A work-group of three warpgroups starts with 168 registers for each work-item. The one that fills
 * the ring can give most of its own to the other two, which must wait for them. */
INLINE void give_registers(void)
{
    asm volatile(HOPPER("setmaxnreg.dec.sync.aligned.u32 40;"));
}

INLINE void take_registers(void)
{
    asm volatile(HOPPER("setmaxnreg.inc.sync.aligned.u32 232;"));
}

INLINE void await(u32 barrier, u32 lap)
{
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p "
                 "bra again; }"
                 :
                 : "r"(barrier), "r"(lap)
                 : "memory");
}

/* Each reading warp reports once that it is done with a stage. */
INLINE void release(u32 barrier)
{
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }"
        :
        : "r"(barrier), "r"((u32)get_local_id(0) % 32)
        : "memory");
}

/* Waits until the stage is empty. Copies of `bytes` in all must then fill it. */
INLINE void claim_stage(Cursor cursor, u32 bytes)
{
    await(emptied_barrier(cursor), cursor.lap ^ 1);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(filled_barrier(cursor)), "r"(bytes)
                 : "memory");
}

INLINE void copy_to_stage(Cursor cursor, u32 to, global const uint4 *from, u32 bytes)
{
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(to), "l"((u64)from), "r"(bytes), "r"(filled_barrier(cursor))
        : "memory");
}

/* Fills a stage with one block of each side. */
INLINE void fill_stage(Cursor cursor, global const uint4 *left, global const uint4 *right)
{
    claim_stage(cursor, STAGE_BYTES);
    copy_to_stage(cursor, left_block(cursor), left, LEFT_BYTES);
    copy_to_stage(cursor, right_block(cursor), right, RIGHT_BYTES);
}

INLINE void await_stage(Cursor cursor)
{
    await(filled_barrier(cursor), cursor.lap);
}

/* Describes the lines that start at a multiple of SWIZZLE_BYTES. */
INLINE u64 descriptor(u32 address)
{
    return (address & 0x3ffff) >> 4 | 1UL << 16 | (u64)(SWIZZLE_BYTES >> 4) << 32 | 1UL << 62;
}

/* A work-item's share of a warpgroup's 64 x WGMMA_COLUMNS sums. With w its warp in the group and l
 * its lane, sum[n][i] is at row 16 w + l / 4 + 8 (i / 2) and column 8 n + 2 (l % 4) + i % 2. */
typedef Accumulator Sums[WGMMA_COLUMNS / 8][4];

#define SUMS_4(n) \
    WGMMA_SUM(sum[n][0]), WGMMA_SUM(sum[n][1]), WGMMA_SUM(sum[n][2]), WGMMA_SUM(sum[n][3])
#define SUMS_16(n) SUMS_4(n), SUMS_4(n + 1), SUMS_4(n + 2), SUMS_4(n + 3)
#define SUMS_64(n) SUMS_16(n), SUMS_16(n + 4), SUMS_16(n + 8), SUMS_16(n + 12)
#if WGMMA_COLUMNS == 256
#define ALL_SUMS SUMS_64(0), SUMS_64(16)
#else
#define ALL_SUMS SUMS_64(0)
#endif

/* Goes before the first of some products, which commit_products() then closes as a group. */
INLINE void begin_products(Sums sum)
{
    asm volatile(HOPPER("wgmma.fence.sync.aligned;") : ALL_SUMS : : "memory");
}

/* Starts sum = left * right over one of the 4 steps of 32 bytes along 64 lines at `left` and
 * WGMMA_COLUMNS lines at `right`, plus the old sum if `keep`. */
INLINE void multiply_step(Sums sum, u32 left, u32 right, int step, bool keep)
{
    asm volatile(HOPPER(WGMMA_INSTRUCTION)
                 : ALL_SUMS
                 : "l"(descriptor(left) + 2 * step), "l"(descriptor(right) + 2 * step),
                   "r"((u32)keep));
}

/* The same over the whole lines. */
INLINE void multiply_lines(Sums sum, u32 left, u32 right, bool keep)
{
    UNROLLED for (int step = 0; step < LINE_BYTES / 32; step++)
        multiply_step(sum, left, right, step, keep || step > 0);
}

INLINE void commit_products(void)
{
    asm volatile(HOPPER("wgmma.commit_group.sync.aligned;") : : : "memory");
}

/* Waits for all groups but the last, so that the stages that they read can be released. */
INLINE void await_earlier_products(void)
{
    asm volatile(HOPPER("wgmma.wait_group.sync.aligned 1;") : : : "memory");
}

/* Waits for all groups. Only then may the sums be touched. */
INLINE void await_products(Sums sum)
{
    asm volatile(HOPPER("wgmma.wait_group.sync.aligned 0;") : ALL_SUMS : : "memory");
}

/* Sums the next `blocks` stages on the tensor cores alone. Two warpgroups take half the rows each.
 */
INLINE void sum_stages(Sums sum, Cursor *cursor, u32 warpgroup, int blocks)
{
    u32 previous = 0;
#pragma unroll 1
    for (int block = 0; block < blocks; block++, advance(cursor)) {
        await_stage(*cursor);
        begin_products(sum);
        multiply_lines(sum, left_block(*cursor) + warpgroup * (LEFT_BYTES / 2),
                       right_block(*cursor), block > 0);
        commit_products();
        await_earlier_products();
        if (block > 0)
            release(previous);
        previous = emptied_barrier(*cursor);
    }
    await_products(sum);
    release(previous);
}
