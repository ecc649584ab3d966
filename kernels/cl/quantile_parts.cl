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
    Key found, known;
    u32 count, rank, equal;
    f64 weight;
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
                     0,
                     0,
                     0,
                     0,
                     0,
                     0};
    if (levels == 0)
        return search;
    search.count = count_ranked(task, table, search.group, tally->nans);
    Position position = quantile_position(table[search.fraction], max(search.count, 1U));
    search.rank = position.rank;
    search.weight = position.weight;
    for (u32 level = 0; level < levels; level++) {
        u32 digit = 0;
        while (digit < BINS - 1 && search.rank >= tally->counts[level][digit])
            search.rank -= tally->counts[level][digit++];
        search.equal = tally->counts[level][digit];
        search.found |= (Key)((Key)digit << shift_at(level));
        search.known |= (Key)((Key)(BINS - 1) << shift_at(level));
    }
    return search;
}

FUNCTION bool needs_next(Search search)
{
    return search.weight != 0 && search.rank + 1 >= search.equal;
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
    u32 nans = 0;
    for (u32 i = share.start; i < share.end; i += share.step) {
        Key bits = element(share, i);
        Key key = KEY_OF(bits, task.rule);
        nans += IS_NAN(bits, task.rule);
        if ((key & search.known) == search.found)
            atomic_inc(&counts[(u32)(key >> shift_at(level) & (BINS - 1))]);
    }
    if (level == 0 && nans)
        atomic_add(&counts[BINS], nans);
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
    Key next = needs_next(search) ? key_after(share, search.found, task.rule) : search.found;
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
                   value_between(task, search.count, search.found, next, search.weight));
}
