/* The filter with mma.sync, from Ampere on. A work-group takes one tile, and copies the next block
 * of its depth while it multiplies one. */

#define QUERY_PIECES (TILE_QUERIES * PIECES_DEEP)
#define STAGE_PIECES (QUERY_PIECES + SEARCH_TILE * PIECES_DEEP)

INLINE void request_pieces(local uint4 *to, global const uint4 *from, int pieces)
{
    int item = get_local_id(0);
    UNROLLED for (int first = 0; first < pieces; first += SEARCH_TILE) asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16;" : : "r"((u32)(u64)(to + first + item)),
        "l"((u64)(from + first + item)) : "memory");
}

INLINE void request_block(local uint4 *stage, const Round *round, global char *workspace,
                          int2 place, int block)
{
    request_pieces(stage, query_block(round, workspace, place, block), QUERY_PIECES);
    request_pieces(stage + QUERY_PIECES, entry_block(round, workspace, place, block),
                   STAGE_PIECES - QUERY_PIECES);
}

INLINE uint4 load_fragments(local const uint4 *block, int line, int piece)
{
    return load_matrices(block + line * PIECES_DEEP + (piece ^ line % 8));
}

INLINE void multiply_block(float product[FRAGMENTS][4], local const uint4 *stage)
{
    u32 item = get_local_id(0);
    u32 lane = item % 32;
    UNROLLED for (int piece = 0; piece < PIECES_DEEP; piece += 2)
    {
        uint4 queries = load_fragments(stage, item / 32 * 16 + lane % 16, piece + lane / 16);
        UNROLLED for (int n = 0; n < FRAGMENTS; n += 2)
        {
            uint4 entries = load_fragments(stage + QUERY_PIECES + 8 * n * PIECES_DEEP,
                                           lane / 16 * 8 + lane % 8, piece + lane / 8 % 2);
            multiply_halves(product[n], queries, entries.lo);
            multiply_halves(product[n + 1], queries, entries.hi);
        }
    }
}

SEARCH_KERNEL(SEARCH_TILE) filter(const Round round, global char *workspace, int tiles)
{
    local uint4 stages[2][STAGE_PIECES];
    local float figures[TILE_FIGURES] __attribute__((aligned(16)));
    int2 place = tile_place(&round, get_group_id(0));
    request_block(stages[0], &round, workspace, place, 0);
    Query query[2];
    load_queries(query, &round, workspace, place);
    for (int i = get_local_id(0); i < TILE_FIGURES; i += SEARCH_TILE)
        figures[i] = figures_of(&round.entries, workspace, place.y * SEARCH_TILE)[i];
    float product[FRAGMENTS][4] = {0};
    int blocks = blocks_deep(round.depth);
#pragma unroll 1
    for (int block = 0; block < blocks; block++) {
        asm volatile("cp.async.wait_all;" : : : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        if (block + 1 < blocks)
            request_block(stages[(block + 1) % 2], &round, workspace, place, block + 1);
        multiply_block(product, stages[block % 2]);
    }
    mark_tile(product, &round, workspace, place, query, figures);
}
