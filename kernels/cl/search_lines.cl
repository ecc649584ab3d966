/* What the kernels that search a product share. kernels/search/scoring.c defines QUERY_TERMS,
 * ENTRY_TERMS, IS_SMALLEST, SCORE and EXACT_STEPS.
 *
 * A merit is a score, negated if the smallest is the best. A query's threshold is its k-th best
 * merit so far. That is NaN while it has fewer, and a NaN is never at or under a threshold. */

#define PIECES_DEEP (PACKED_DEPTH / SUM_RUN)
#define IN_WORKSPACE(Type, offset) ((global Type *)(workspace + (offset)))
#define SEARCH_KERNEL(items) kernel __attribute__((reqd_work_group_size(items, 1, 1))) void
#define ROUND_PARAMETERS                                                    \
    const Round round, global char *workspace, global const float *queries, \
        global const float *entries

INLINE int blocks_deep(i64 depth)
{
    return ((int)depth + PACKED_DEPTH - 1) / PACKED_DEPTH;
}

INLINE int tiles_across(const Round *round)
{
    return ((int)round->entries.lines + SEARCH_TILE - 1) / SEARCH_TILE;
}

/* Where the pieces of a line start, in one block of the depth. A piece is 8 float16. */
INLINE i64 first_piece(u32 line, int block, i64 depth)
{
    return (((i64)(line / SEARCH_TILE) * blocks_deep(depth) + block) * SEARCH_TILE +
            line % SEARCH_TILE) *
           PIECES_DEEP;
}

/* The line's other figures follow its norm, SEARCH_TILE apart. */
INLINE global float *figures_of(const SearchSide *side, global char *workspace, u32 line)
{
    return IN_WORKSPACE(float, side->figures) + line / SEARCH_TILE * LINE_FIGURES * SEARCH_TILE +
           line % SEARCH_TILE;
}

INLINE i64 first_word(const Round *round, int query)
{
    return (query - round->first_query) * tiles_across(round) * TILE_WORDS;
}

/* A word holds the entries that one lane has of a tensor instruction's result. */
INLINE int marked_entry(int word, int bit)
{
    return word / TILE_WORDS * SEARCH_TILE + bit / 2 * 8 + word % TILE_WORDS * 2 + bit % 2;
}

INLINE global const float *line_of(const SearchSide *side, global const float *panel, int line)
{
    return panel + side->offset + line * side->line_stride;
}

INLINE bool has_vectors(const SearchSide *side)
{
    return side->depth_stride == 1 && side->line_stride % 4 == 0;
}

INLINE void load_vectors(float *run, global const float *first)
{
    UNROLLED for (int i = 0; i < SUM_RUN; i += 4)
    {
        float4 vector = *(global const float4 *)(first + i);
        run[i] = vector.x;
        run[i + 1] = vector.y;
        run[i + 2] = vector.z;
        run[i + 3] = vector.w;
    }
}

/* Loads SUM_RUN values of a line from `first` on. Those from `end` on are zeros. */
INLINE void load_run(float *run, const SearchSide *side, global const float *line, int first,
                     int end)
{
    if (has_vectors(side) && first + SUM_RUN <= end) {
        load_vectors(run, line + first);
        return;
    }
    UNROLLED for (int i = 0; i < SUM_RUN; i++) run[i] =
        first + i < end ? line[(first + i) * side->depth_stride] : 0;
}

INLINE Ranking ranking(void)
{
    Ranking floats = {{1U << 31, 0x7fffffff, 0x7f800000, 4}, IS_SMALLEST ? 0xffffffff : 0};
    return floats;
}

INLINE float merit_of(u64 key)
{
    return as_float((u32)order_key_bits(key, ranking().rule));
}

INLINE global Candidate *best_of(const Round *round, global char *workspace, int query)
{
    return IN_WORKSPACE(Candidate, round->best) + query * round->k;
}

INLINE bool beats(Candidate a, Candidate b)
{
    return a.key != b.key ? a.key > b.key : a.place > b.place;
}

INLINE Candidate exact_candidate(const Round *round, global char *workspace, int query, int entry,
                                 float sum)
{
    Check check = {0, 0};
    float value[SCORE_VALUES];
    value[SCORE_SUM] = sum;
    UNROLLED for (int i = 0; i < QUERY_TERMS; i++) value[SCORE_QUERY_TERMS + i] =
        figures_of(&round->queries, workspace, query)[(1 + i) * SEARCH_TILE];
    UNROLLED for (int i = 0; i < ENTRY_TERMS; i++) value[SCORE_ENTRY_TERMS + i] =
        figures_of(&round->entries, workspace, entry)[(1 + i) * SEARCH_TILE];
    UNROLLED for (int i = 0; i < MOST_SCORE_CONSTANTS; i++) value[SCORE_CONSTANTS + i] =
        round->constants[i];
    EXACT_STEPS
    return candidate_of(as_uint(value[SCORE]), round->position + entry, ranking());
}
