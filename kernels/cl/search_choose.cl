/* A work-group scores a query's marked entries exactly, CHOOSING_ITEMS at a time, and merges them
 * into its best. Candidates have one order, so it does not matter which are taken first. */

/* A work-item's words of marks are CHOOSING_ITEMS apart. It takes the last first, so that a
 * database in rising order raises the threshold at once. */
typedef struct {
    global const float *peaks;
    global const u64 *marks;
    u32 pending; /* a bit for each word */
    int word;
    u64 left; /* of that word's marks */
} Marks;

INLINE int take_word(u32 *pending)
{
    int turn = 31 - clz(*pending);
    *pending ^= 1U << turn;
    return turn * CHOOSING_ITEMS + get_local_id(0);
}

INLINE Marks find_marks(const Round *round, global char *workspace, int query, float threshold)
{
    Marks marks = {IN_WORKSPACE(float, round->peaks) + first_word(round, query),
                   IN_WORKSPACE(u64, round->marks) + first_word(round, query), 0, 0, 0};
    int words = tiles_across(round) * TILE_WORDS;
#pragma unroll 4
    for (int word = get_local_id(0); word < words; word += CHOOSING_ITEMS)
        marks.pending |= marks.peaks[word] <= threshold ? 0 : 1U << word / CHOOSING_ITEMS;
    return marks;
}

INLINE int count_marks(Marks marks)
{
    int count = 0;
    while (marks.pending)
        count += (int)popcount(marks.marks[take_word(&marks.pending)]);
    return count;
}

/* Moves marks to the list. If that has no room for some, `listed` ends beyond it. */
INLINE void list_marks(Marks *marks, float threshold, int entries, local int *list,
                       local int *listed)
{
    while (marks->left || marks->pending) {
        if (!marks->left) {
            marks->word = take_word(&marks->pending);
            /* A tie may win, since the threshold can come from a later entry. */
            marks->left = marks->peaks[marks->word] < threshold ? 0 : marks->marks[marks->word];
            continue;
        }
        int bit = 63 - (int)clz(marks->left);
        int entry = marked_entry(marks->word, bit);
        if (entry < entries) {
            int slot = atomic_inc(listed);
            if (slot >= CHOOSING_ITEMS)
                return;
            list[slot] = entry;
        }
        marks->left ^= 1UL << bit;
    }
}

INLINE float sum_part(const Round *round, global const float *query, global const float *entry,
                      int part)
{
    int depth = (int)round->depth;
    int vectors_end = has_vectors(&round->queries) && has_vectors(&round->entries) ? depth : 0;
    int first = part * SUM_RUN;
    float sum = 0;
#pragma unroll 2
    for (; first + SUM_RUN <= vectors_end; first += SUM_STRIDE) {
        float a[SUM_RUN], b[SUM_RUN];
        load_vectors(a, query + first);
        load_vectors(b, entry + first);
        UNROLLED for (int i = 0; i < SUM_RUN; i++) sum = fma(a[i], b[i], sum);
    }
    for (; first < depth; first += SUM_STRIDE) {
        float a[SUM_RUN], b[SUM_RUN];
        load_run(a, &round->queries, query, first, depth);
        load_run(b, &round->entries, entry, first, depth);
        UNROLLED for (int i = 0; i < SUM_RUN; i++) sum = fma(a[i], b[i], sum);
    }
    return sum;
}

/* Orders a round's candidates as `beats` does, in half the bytes. */
INLINE u64 short_form(Candidate candidate, int entry)
{
    return candidate.key << 32 | (u32)~entry;
}

INLINE int count_better(global const Candidate *best, int k, Candidate own)
{
    int low = 0;
    for (int high = k; low < high;) {
        int middle = (low + high) / 2;
        bool is_better = beats(best[middle], own);
        low = is_better ? middle + 1 : low;
        high = is_better ? high : middle;
    }
    return low;
}

INLINE int count_at_most(local const int *rising, int count, int most)
{
    int low = 0;
    for (int high = count; low < high;) {
        int middle = (low + high) / 2;
        low = rising[middle] <= most ? middle + 1 : low;
        high = rising[middle] <= most ? high : middle;
    }
    return low;
}

/* `own` is this work-item's winner, if its short form is not 0. `ahead` is spare, and gets how many
 * old ones beat each winner in order. The old ones only move back, so the last go first. */
INLINE void merge(global Candidate *best, int k, Candidate own, u64 own_form,
                  local const u64 *winners, int count, local int *ahead)
{
    int place = k;
    if (own_form) {
        int rank = 0;
        for (int i = 0; i < count; i++)
            rank += winners[i] > own_form;
        place = rank + (ahead[rank] = count_better(best, k, own));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int turn = count > 0 ? (k - 1) / CHOOSING_ITEMS : -1; turn >= 0; turn--) {
        int from = turn * CHOOSING_ITEMS + get_local_id(0);
        Candidate old = best[min(from, k - 1)];
        int to = from + count_at_most(ahead, count, from);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (to != from && to < k)
            best[to] = old;
    }
    if (place < k)
        best[place] = own;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

/* A first launch only lists the queries that are swamped. A second one takes those. */
SEARCH_KERNEL(CHOOSING_ITEMS) choose(ROUND_PARAMETERS, int is_second)
{
    local int list[CHOOSING_ITEMS], marked, listed, won;
    local float parts[CHOOSING_ITEMS * SUM_PARTS];
    local u64 winners[CHOOSING_ITEMS];
    global int *swamped = IN_WORKSPACE(int, round.swamped);
    int item = get_local_id(0);
    int k = (int)round.k;
    bool is_idle = is_second && get_group_id(0) >= swamped[0];
    /* PoCL would take twice as long to build what follows. */
    if (is_idle && !IS_CPU)
        return;
    int query =
        is_second && !is_idle ? swamped[1 + get_group_id(0)] : round.first_query + get_group_id(0);
    global Candidate *best = best_of(&round, workspace, query);
    Marks marks = {0};
    if (!is_idle)
        marks = find_marks(&round, workspace, query, merit_of(best[k - 1].key));
    if (item == 0)
        marked = listed = won = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (marks.pending)
        atomic_add(&marked, count_marks(marks));
    barrier(CLK_LOCAL_MEM_FENCE);
    bool is_swamped = !is_second && marked > round.most_marks;
    if (is_swamped && item == 0)
        swamped[1 + atomic_inc(swamped)] = query;
    for (bool has_more = marked > 0 && !is_swamped; has_more;) {
        Candidate worst = best[k - 1];
        list_marks(&marks, merit_of(worst.key), (int)round.entries.lines, list, &listed);
        barrier(CLK_LOCAL_MEM_FENCE);
        int count = min(listed, CHOOSING_ITEMS);
        has_more = listed > count;
        for (int i = item; i < count * SUM_PARTS; i += CHOOSING_ITEMS)
            parts[i] =
                sum_part(&round, line_of(&round.queries, queries, query),
                         line_of(&round.entries, entries, list[i / SUM_PARTS]), i % SUM_PARTS);
        if (item == 0)
            won = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        Candidate own = worst;
        u64 own_form = 0;
        if (item < count) {
            float sum = 0;
            for (int part = 0; part < SUM_PARTS; part++)
                sum += parts[item * SUM_PARTS + part];
            own = exact_candidate(&round, workspace, query, list[item], sum);
            if (beats(own, worst))
                winners[atomic_inc(&won)] = own_form = short_form(own, list[item]);
        }
        if (item == 0)
            listed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        merge(best, k, own, own_form, winners, won, list);
    }
}
