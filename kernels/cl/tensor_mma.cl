/* The main loop for mma.sync, from Ampere on. Asynchronous copies keep a ring of STAGES full, each
 * STAGE_DEPTH deep and multiplied in slices. The file before this one supplies SLICE_DEPTH,
 * Operands, load_operands(), multiply_operands() and finish_tile(). */

#define STAGE_PIECES (BLOCK_PIECES * STAGE_DEPTH / BLOCK_DEPTH)
#define SLICES (STAGE_DEPTH / SLICE_DEPTH)
#define SLICE_PIECES (STAGE_PIECES / SLICES)

/* Requesting a whole stage at once would block every warp until most of it had arrived. */
INLINE void request_slice(local uint4 *stage, global const uint4 *left, global const uint4 *right,
                          int slice, bool wanted)
{
    UNROLLED for (int first = 0; first < SLICE_PIECES; first += TILE_ITEMS)
    {
        int piece = slice * SLICE_PIECES + first;
        asm volatile(
            "{ .reg .pred p; setp.ne.u32 p, %4, 0; @p cp.async.cg.shared.global [%0], [%1], 16; "
            "@p cp.async.cg.shared.global [%2], [%3], 16; }"
            :
            : "r"((u32)(u64)(stage + piece)), "l"((u64)(left + piece)),
              "r"((u32)(u64)(stage + STAGE_PIECES + piece)), "l"((u64)(right + piece)),
              "r"((u32)wanted)
            : "memory");
    }
    if (slice == SLICES - 1)
        asm volatile("cp.async.commit_group;" : : : "memory");
}

INLINE void await_oldest_stage(void)
{
    asm volatile("cp.async.wait_group %0;" : : "n"(STAGES - 2) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Adds the product of so many blocks of each side to the sums. */
INLINE void add_blocks(Fragments sum, local uint4 *memory, global const uint4 *left,
                       global const uint4 *right, int blocks)
{
    local uint4(*ring)[2 * STAGE_PIECES] = (local uint4(*)[2 * STAGE_PIECES]) memory;
    int item = get_local_id(0);
    int steps = blocks * (BLOCK_DEPTH / STAGE_DEPTH);
    left += item;
    right += item;
    UNROLLED for (int step = 0; step < STAGES - 1;
                  step++, left += STAGE_PIECES, right += STAGE_PIECES)
        UNROLLED for (int slice = 0; slice < SLICES; slice++)
            request_slice(ring[step] + item, left, right, slice, step < steps);
    await_oldest_stage();

    Operands next;
    load_operands(&next, ring[0], ring[0] + STAGE_PIECES);
#pragma unroll 1
    for (u32 step = 0; step < steps; step++, left += STAGE_PIECES, right += STAGE_PIECES) {
        UNROLLED for (int slice = 0; slice < SLICES; slice++)
        {
            Operands current = next;
            request_slice(ring[(step + STAGES - 1) % STAGES] + item, left, right, slice,
                          step + STAGES - 1 < steps);
            if (slice == SLICES - 1)
                await_oldest_stage();
            local const uint4 *coming =
                ring[(step + (slice + 1) / SLICES) % STAGES] + (slice + 1) % SLICES * SLICE_PIECES;
            load_operands(&next, coming, coming + STAGE_PIECES);
            multiply_operands(sum, &current);
        }
    }
}

/* The int8 product has a kernel of its own. */
#ifdef MULTIPLY_KERNEL
MULTIPLY_KERNEL(TILE_ITEMS)
{
    local uint4 ring[STAGES * 2 * STAGE_PIECES];
    if (get_group_id(0) >= tiles)
        return;
    int2 place = tile_place(&task, get_group_id(0));
    /* Float64 flags nothing, but may be asked for only the flagged tiles. */
    if (sizeof(Sum) == 8 && redo && !redo[place.x * tiles_along(task.right.lines) + place.y])
        return;
    int blocks = blocks_deep(task.depth);
    Fragments sum;
    clear_fragments(sum);
    add_blocks(sum, ring, left + (i64)place.x * blocks * BLOCK_PIECES,
               right + (i64)place.y * blocks * BLOCK_PIECES, blocks);
    finish_tile(sum, &task, place, out, left_lines, right_lines, redo, 0);
}
#endif
