/* The filter on Hopper. One work-group stays on each multiprocessor and takes tiles in turn. A last
 * warp keeps the ring full, and two warpgroups take 64 queries each. */

#define WARPGROUPS 2

INLINE void fill_ring(Cursor cursor, const Round *round, global char *workspace, int tiles)
{
    for (int tile = get_group_id(0); tile < tiles; tile += get_num_groups(0)) {
        int2 place = tile_place(round, tile);
#pragma unroll 1
        for (int block = 0; block < blocks_deep(round->depth); block++, advance(&cursor))
            fill_stage(cursor, query_block(round, workspace, place, block),
                       entry_block(round, workspace, place, block));
    }
}

/* These two are for a whole warpgroup. */
INLINE void request_figures(local float *to, global const float *from)
{
    int first = get_local_id(0) % 128 * 2;
    UNROLLED for (int row = 0; row < TILE_FIGURES; row += SEARCH_TILE) asm volatile(
        "cp.async.ca.shared.global [%0], [%1], 8;" : : "r"((u32)(u64)(to + row + first)),
        "l"((u64)(from + row + first)) : "memory");
}

INLINE void await_figures(u32 warpgroup)
{
    asm volatile("cp.async.wait_all; bar.sync %0, 128;" : : "r"(1 + warpgroup) : "memory");
}

SEARCH_KERNEL(128 * WARPGROUPS + 32) filter(const Round round, global char *workspace, int tiles)
{
    local uint4 memory[RING_PIECES];
    /* A warp may request the next tile's while the others still read these. */
    local float figures[WARPGROUPS][2][TILE_FIGURES] __attribute__((aligned(16)));
    Cursor cursor = open_ring(memory);
    u32 warpgroup = warpgroup_number();
    if (warpgroup == WARPGROUPS) {
        if (get_local_id(0) == 128 * WARPGROUPS)
            fill_ring(cursor, &round, workspace, tiles);
        return;
    }
    Sums product = {0};
#pragma unroll 1
    for (int tile = get_group_id(0), turn = 0; tile < tiles; tile += get_num_groups(0), turn ^= 1) {
        int2 place = tile_place(&round, tile);
        request_figures(figures[warpgroup][turn],
                        figures_of(&round.entries, workspace, place.y * SEARCH_TILE));
        Query query[2];
        load_queries(query, &round, workspace, place);
        sum_stages(product, &cursor, warpgroup, blocks_deep(round.depth));
        await_figures(warpgroup);
        mark_tile(product, &round, workspace, place, query, figures[warpgroup][turn]);
    }
}
