/* What a filter does with a tile of float16 products: it bounds each merit from above, and marks
 * the entries whose bounds are not at or under their query's threshold. Of a tile's 256 work-items,
 * lane l of warp w has the queries 16 w + l / 4 and 8 further on, and word l % 4 of each.
 *
 * kernels/search/scoring.c defines BOUND_STEPS and SUM_SENSE. A value's sense is 1 if the merit
 * rises with it, -1 if that falls, and 0 if the value does not depend on the sum. Such a value
 * may become a divisor, so it must be the exact score's own, down to the sign of a zero. */

#define FRAGMENTS (SEARCH_TILE / 8)
#define TILE_FIGURES ((1 + ENTRY_TERMS) * SEARCH_TILE)

/* Rounding keeps order, so these need no allowance. */
#define bound_add_f32(a, b, sense) ((a) + (b))
#define bound_subtract_f32(a, b, sense) ((a) - (b))
#define bound_multiply_f32(a, b, sense) ((a) * (b))
#define bound_negative_f32(a, b, sense) (-(a))
#define bound_maximum_f32(a, b, sense) ((sense) ? greater_or_nan(a, b) : maximum_f32(0, a, b))
#define bound_minimum_f32(a, b, sense) (-bound_maximum_f32(-(a), -(b), sense))

/* Unlike maximum_f32, this takes 0 to be greater than -0. */
INLINE float greater_or_nan(float a, float b)
{
#if USES_PTX
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a > b || isnan(a) || (a == b && as_int(b) < 0) ? a : b;
#endif
}

/* The senses take it that a factor is positive. */
INLINE float if_positive(float factor)
{
    return factor > 0 ? factor : NAN;
}

/* Allows for an instruction that is off by two units in the last place. */
INLINE float nudge(float value, int sense)
{
    return fma(fabs(value), sense * 0x1p-20F, value) + sense * FLT_MIN;
}

INLINE float bound_divide_f32(float a, float b, int sense)
{
    float quotient = a / b;
#if USES_PTX
    if (sense)
        asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
#endif
    return sense ? nudge(quotient, sense) : quotient;
}

INLINE float bound_sqrt_f32(float a, float unused, int sense)
{
    float root = sqrt(a);
#if USES_PTX
    if (sense)
        asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(a));
#endif
    return sense ? nudge(root, sense) : root;
}

/* The first query of a tile, and its number along the entries. Tiles that run together share a band
 * of queries that stays in the cache. */
INLINE int2 tile_place(const Round *round, int tile)
{
    enum { BAND = 32 };
    int down = (int)(round->queries.lines - round->first_query + TILE_QUERIES - 1) / TILE_QUERIES;
    int per_band = BAND * tiles_across(round);
    int first = tile / per_band * BAND;
    int height = min((int)BAND, down - first);
    return (int2)((int)round->first_query + (first + tile % per_band % height) * TILE_QUERIES,
                  tile % per_band / height);
}

INLINE global const uint4 *query_block(const Round *round, global char *workspace, int2 place,
                                       int block)
{
    return IN_WORKSPACE(uint4, round->queries.packed) + first_piece(place.x, block, round->depth);
}

INLINE global const uint4 *entry_block(const Round *round, global char *workspace, int2 place,
                                       int block)
{
    return IN_WORKSPACE(uint4, round->entries.packed) +
           first_piece(place.y * SEARCH_TILE, block, round->depth);
}

INLINE int own_query(int2 place, int which)
{
    int item = get_local_id(0);
    return place.x + item / 32 * 16 + item % 32 / 4 + 8 * which;
}

typedef struct {
    u32 worst_key;
    float figure[1 + QUERY_TERMS];
} Query;

/* Best called before the products, which hide its loads. */
INLINE void load_queries(Query *query, const Round *round, global char *workspace, int2 place)
{
    UNROLLED for (int which = 0; which < 2; which++)
    {
        int number = min(own_query(place, which), (int)round->queries.lines - 1);
        query[which].worst_key = (u32)best_of(round, workspace, number)[round->k - 1].key;
        UNROLLED for (int i = 0; i <= QUERY_TERMS; i++) query[which].figure[i] =
            figures_of(&round->queries, workspace, number)[i * SEARCH_TILE];
    }
}

INLINE float bound_merit(const Round *round, float product, const Query *query,
                         local const float *entry)
{
    float margin = 0x1p-10F + ((int)round->depth + 16) * 0x1p-21F;
    float norm = query->figure[0];
    float value[SCORE_VALUES];
    value[SCORE_SUM] =
        fma(product, norm * (1 / (PACKED_NORM * PACKED_NORM)), SUM_SENSE * margin * norm) *
        entry[0];
    UNROLLED for (int i = 0; i < QUERY_TERMS; i++) value[SCORE_QUERY_TERMS + i] =
        query->figure[1 + i];
    UNROLLED for (int i = 0; i < ENTRY_TERMS; i++) value[SCORE_ENTRY_TERMS + i] =
        entry[(1 + i) * SEARCH_TILE];
    UNROLLED for (int i = 0; i < MOST_SCORE_CONSTANTS; i++) value[SCORE_CONSTANTS + i] =
        round->constants[i];
    BOUND_STEPS
    return IS_SMALLEST ? -value[SCORE] : value[SCORE];
}

/* Spoils the products. `figures` are the TILE_FIGURES of the entries. A word's marks are written
 * only if there are any, as its peak tells. */
INLINE void mark_tile(float product[FRAGMENTS][4], const Round *round, global char *workspace,
                      int2 place, const Query *query, local const float *figures)
{
    int word = get_local_id(0) % TILE_WORDS;
    float peak[2] = {-INFINITY, -INFINITY};
    UNROLLED for (int n = 0; n < FRAGMENTS; n++) UNROLLED for (int i = 0; i < 4; i++)
    {
        product[n][i] =
            bound_merit(round, product[n][i], &query[i / 2], figures + 8 * n + 2 * word + i % 2);
        peak[i / 2] = greater_or_nan(peak[i / 2], product[n][i]);
    }
    UNROLLED for (int which = 0; which < 2; which++)
    {
        int number = own_query(place, which);
        i64 at = first_word(round, number) + place.y * TILE_WORDS + word;
        float threshold = merit_of(query[which].worst_key);
        if (number >= round->queries.lines)
            continue;
        IN_WORKSPACE(float, round->peaks)[at] = peak[which];
        if (peak[which] <= threshold)
            continue;
        u32 marks[2] = {0, 0};
        UNROLLED for (int bit = 0; bit < WORD_ENTRIES; bit++) marks[bit / 32] |=
            product[bit / 2][2 * which + bit % 2] <= threshold ? 0 : 1U << bit % 32;
        IN_WORKSPACE(u64, round->marks)[at] = marks[0] | (u64)marks[1] << 32;
    }
    if (get_global_id(0) == 0)
        *IN_WORKSPACE(int, round->swamped) = 0;
}
