/* Marks the entries of swamped queries again, by their exact scores. A tiled product gives those
 * many times faster than `choose` would. A work-group takes one tile of entries, and
 * REFINED_TOGETHER queries at a time. */

enum { OWN_QUERIES = 8, OWN_ENTRIES = 4, ITEMS_ACROSS = SEARCH_TILE / OWN_ENTRIES };

#define EACH_SUM(i, j) \
    UNROLLED for (int i = 0; i < OWN_QUERIES; i++) UNROLLED for (int j = 0; j < OWN_ENTRIES; j++)

typedef float OwnSums[OWN_QUERIES][OWN_ENTRIES];

/* One run of the depth. */
typedef struct {
    float queries[SUM_RUN][REFINED_TOGETHER];
    float entries[SUM_RUN][SEARCH_TILE];
} __attribute__((aligned(16))) Strips;

INLINE int2 own_corner(void)
{
    int item = get_local_id(0);
    return (int2)(item / ITEMS_ACROSS * OWN_QUERIES, item % ITEMS_ACROSS * OWN_ENTRIES);
}

/* Each work-item loads a run of its entry, and one value of its query. */
INLINE void multiply_run(OwnSums sum, const Round *round, global const float *query,
                         global const float *entry, int first, local Strips *strips)
{
    int item = get_local_id(0);
    int step = first + item % SUM_RUN;
    float value = step < round->depth ? query[step * round->queries.depth_stride] : 0;
    float run[SUM_RUN];
    load_run(run, &round->entries, entry, first, (int)round->depth);
    barrier(CLK_LOCAL_MEM_FENCE);
    strips->queries[item % SUM_RUN][item / SUM_RUN] = value;
    UNROLLED for (int i = 0; i < SUM_RUN; i++) strips->entries[i][item] = run[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    int2 corner = own_corner();
    UNROLLED for (int turn = 0; turn < SUM_RUN; turn++) EACH_SUM(i, j) sum[i][j] =
        fma(strips->queries[turn][corner.x + i], strips->entries[turn][corner.y + j], sum[i][j]);
}

typedef struct {
    u32 marks[TILE_WORDS][2];
    u32 peak_key[TILE_WORDS];
} TileMarks;

INLINE void mark_exactly(const Round *round, global char *workspace, int query, int own, float sum,
                         local TileMarks *found)
{
    int entry = get_group_id(0) * SEARCH_TILE + own;
    Candidate candidate = exact_candidate(round, workspace, query, entry, sum);
    if (entry >= round->entries.lines ||
        !beats(candidate, best_of(round, workspace, query)[round->k - 1]))
        return;
    int word = own / 2 % TILE_WORDS;
    int bit = own / 8 * 2 + own % 2;
    atomic_or(&found->marks[word][bit / 32], 1U << bit % 32);
    atomic_max(&found->peak_key[word], (u32)candidate.key);
}

SEARCH_KERNEL(SEARCH_TILE) refine(ROUND_PARAMETERS)
{
    local Strips strips;
    local TileMarks found[REFINED_TOGETHER];
    global const int *swamped = IN_WORKSPACE(int, round.swamped);
    int count = *swamped++;
    int item = get_local_id(0);
    int entry = min((int)get_group_id(0) * SEARCH_TILE + item, (int)round.entries.lines - 1);
    int row = item / TILE_WORDS;
    int word = item % TILE_WORDS;
    for (int first = get_group_id(1) * REFINED_TOGETHER; first < count;
         first += get_num_groups(1) * REFINED_TOGETHER) {
        int query = swamped[min(first + item / SUM_RUN, count - 1)];
        if (row < REFINED_TOGETHER)
            found[row].marks[word][0] = found[row].marks[word][1] = found[row].peak_key[word] = 0;
        OwnSums total = {0};
        for (int part = 0; part < SUM_PARTS; part++) {
            OwnSums sum = {0};
            for (int run = part * SUM_RUN; run < round.depth; run += SUM_STRIDE)
                multiply_run(sum, &round, line_of(&round.queries, queries, query),
                             line_of(&round.entries, entries, entry), run, &strips);
            EACH_SUM(i, j) total[i][j] += sum[i][j];
        }
        int2 corner = own_corner();
        EACH_SUM(i, j)
        mark_exactly(&round, workspace, swamped[min(first + corner.x + i, count - 1)], corner.y + j,
                     total[i][j], &found[corner.x + i]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (row < min((int)REFINED_TOGETHER, count - first)) {
            i64 at = first_word(&round, swamped[first + row]) + get_group_id(0) * TILE_WORDS + word;
            IN_WORKSPACE(float, round.peaks)[at] = merit_of(found[row].peak_key[word]);
            IN_WORKSPACE(u64, round.marks)
            [at] = found[row].marks[word][0] | (u64)found[row].marks[word][1] << 32;
        }
    }
}
