/* The radix selection of quantile.cl, for lines that are too long for one work-group. A search is
 * for one line, group and fraction. Its parts are work-groups, and each digit takes a launch, in
 * which they add their counts to its tally. It follows quantile_task.cl. */

#define LEVELS (8 * sizeof(Key) / DIGIT_BITS)

/* order/quantile_device.c leaves room for 64-bit keys. */
typedef struct {
    Key next[MOST_PARTS];
    u32 counts[LEVELS][BINS];
    u32 nans;
} Tally;

typedef struct {
    u32 line, group, fraction;
    Selection selection;
} Search;

#define PARAMETERS                                                                               \
    const QuantileTask task, global const f64 *table, global char *array, i64 array_offset,      \
        global char *workspace, i64 workspace_offset, u32 first_search, u32 searches, u32 parts, \
        u32 level
#define TALLY(number) ((global Tally *)(workspace + workspace_offset) + (number))

FUNCTION int shift_at(u32 level)
{
    return (LEVELS - 1 - level) * DIGIT_BITS;
}

/* What the counts of so many levels have shown. */
FUNCTION Search search_after(QuantileTask task, global const f64 *table, global const Tally *tally,
                             u32 number, u32 levels)
{
    u32 rest = number / (u32)task.lines;
    Search search = {number % (u32)task.lines,
                     rest % (u32)task.groups,
                     rest / (u32)task.groups,
                     {0, 0, 0, 0, 0, 0}};
    if (levels > 0)
        search.selection = begin_selection(table[search.fraction],
                                           count_ranked(task, table, search.group, tally->nans));
    for (u32 level = 0; level < levels; level++)
        CHOOSE_DIGIT(search.selection, shift_at(level), tally->counts[level], 1);
    return search;
}

FUNCTION Share part_of(QuantileTask task, global const f64 *table, global const char *input,
                       Search search, u32 parts)
{
    u32 items = get_local_size(0);
    return share_of(task, table, input, search.line, search.group,
                    get_group_id(0) % parts * items + get_local_id(0), parts * items);
}

/* A work-group for each search. */
kernel void clear_tallies(PARAMETERS)
{
    global Tally *tally = TALLY(get_group_id(0));
    for (u32 i = get_local_id(0); i < LEVELS * BINS; i += get_local_size(0))
        tally->counts[i / BINS][i % BINS] = 0;
    if (get_local_id(0) == 0)
        tally->nans = 0;
}

/* A work-group for each part. The array is the input. */
kernel void count_digits(PARAMETERS)
{
    /* The last is for NaNs. */
    local u32 counts[BINS + 1];
    u32 number = get_group_id(0) / parts;
    global Tally *tally = TALLY(number);
    Search search = search_after(task, table, tally, first_search + number, level);
    Share share = part_of(task, table, array + array_offset, search, parts);
    for (u32 i = get_local_id(0); i <= BINS; i += get_local_size(0))
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    count_share(share, search.selection, task.rule, shift_at(level), counts, 1, counts + BINS);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 i = get_local_id(0); i <= BINS; i += get_local_size(0))
        if (counts[i])
            atomic_add(i < BINS ? &tally->counts[level][i] : &tally->nans, counts[i]);
}

/* Likewise. */
kernel void find_next(PARAMETERS)
{
    local Key least[MOST_ITEMS];
    u32 number = get_group_id(0) / parts;
    Search search = search_after(task, table, TALLY(number), first_search + number, LEVELS);
    Share share = part_of(task, table, array + array_offset, search, parts);
    Key next = next_key(share, search.selection, task.rule);
    least[get_local_id(0)] = next;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) > 0)
        return;
    for (u32 i = 1; i < get_local_size(0); i++)
        next = least[i] < next ? least[i] : next;
    TALLY(number)->next[get_group_id(0) % parts] = next;
}

/* A work-item for each search. The array is the output. */
kernel void give_quantiles(PARAMETERS)
{
    u32 number = get_global_id(0);
    if (number >= searches)
        return;
    global const Tally *tally = TALLY(number);
    Search search = search_after(task, table, tally, first_search + number, LEVELS);
    Key next = tally->next[0];
    for (u32 i = 1; i < parts; i++)
        next = tally->next[i] < next ? tally->next[i] : next;
    store_quantile(task, array + array_offset, search.line, search.group, search.fraction,
                   selected_value(task, search.selection, next));
}
