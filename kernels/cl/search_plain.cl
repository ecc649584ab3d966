/* The filter in plain OpenCL C: the reference for the others, which lets the search be tested on
 * any device. */

INLINE float packed_product(global const uint4 *queries, global const uint4 *entries, int query,
                            int entry, i64 depth)
{
    float8 sum = 0;
    for (int piece = 0; piece * SUM_RUN < depth; piece++) {
        int block = piece / PIECES_DEEP;
        i64 a = first_piece(query, block, depth) + (piece ^ query) % PIECES_DEEP;
        i64 b = first_piece(entry, block, depth) + (piece ^ entry) % PIECES_DEEP;
        sum += vload_half8(0, (global const half *)(queries + a)) *
               vload_half8(0, (global const half *)(entries + b));
    }
    float4 folded = sum.lo + sum.hi;
    return folded.x + folded.y + (folded.z + folded.w);
}

SEARCH_KERNEL(SEARCH_TILE) filter(const Round round, global char *workspace, int tiles)
{
    local float figures[TILE_FIGURES];
    int2 place = tile_place(&round, get_group_id(0));
    for (int i = get_local_id(0); i < TILE_FIGURES; i += SEARCH_TILE)
        figures[i] = figures_of(&round.entries, workspace, place.y * SEARCH_TILE)[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    Query query[2];
    load_queries(query, &round, workspace, place);
    int word = place.y * TILE_WORDS + get_local_id(0) % TILE_WORDS;
    float product[FRAGMENTS][4];
    UNROLLED for (int n = 0; n < FRAGMENTS; n++) UNROLLED for (int i = 0; i < 4; i++)
        product[n][i] =
            own_query(place, i / 2) < round.queries.lines
                ? packed_product(IN_WORKSPACE(uint4, round.queries.packed),
                                 IN_WORKSPACE(uint4, round.entries.packed), own_query(place, i / 2),
                                 marked_entry(word, 2 * n + i % 2), round.depth)
                : 0;
    mark_tile(product, &round, workspace, place, query, figures);
}
