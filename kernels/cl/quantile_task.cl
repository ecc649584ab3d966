/* What the kernels of quantile.cl and quantile_parts.cl share. order/quantile_device.c defines Key,
 * KEY_OF, IS_NAN, MOST_ITEMS, MOST_PARTS and DIGIT_BITS. */

#define BINS (1 << DIGIT_BITS)

/* All 64-bit words, as on the host. */
typedef struct {
    KeyRule rule;
    i64 lines, length, inner, width;
    i64 fractions, groups, has_members;
    i64 skips_nan, is_median, is_single;
} QuantileTask;

typedef struct {
    global const Key *first;
    global const int *member; /* NULL for all in turn */
    u32 stride, start, end, step;
} Share;

FUNCTION Key element(Share share, u32 i)
{
    return share.first[(share.member ? (u32)share.member[i] : i) * share.stride];
}

/* The table has the fractions, then where each group starts, then the members. */
FUNCTION global const int *group_starts(QuantileTask task, global const f64 *table)
{
    return (global const int *)(table + task.fractions);
}

/* Every `step`-th member of a line's group, from number `first` on. */
FUNCTION Share share_of(QuantileTask task, global const f64 *table, global const char *input,
                        u32 line, u32 group, u32 first, u32 step)
{
    global const int *start = group_starts(task, table);
    u32 inner = task.inner;
    bool is_real = line < task.lines;
    Share share = {(global const Key *)input +
                       (is_real ? line / inner * task.length * inner + line % inner : 0),
                   task.has_members ? start + task.groups + 1 : 0,
                   inner,
                   start[group] + first,
                   is_real ? start[group + 1] : 0,
                   step};
    return share;
}

/* The elements that have ranks; 0 if the result is NaN. */
FUNCTION u32 count_ranked(QuantileTask task, global const f64 *table, u32 group, u32 nans)
{
    global const int *start = group_starts(task, table);
    return nans && !task.skips_nan ? 0 : start[group + 1] - start[group] - nans;
}

/* The leading digits of a key that is sought, and its rank among the keys that have those. */
typedef struct {
    Key found, known;
    u32 count, rank, equal;
    f64 weight;
} Selection;

/* Counts the digits at `shift` of the share's keys that are still in question, in bins that lie
 * `pitch` apart. Before the first digit is known, it also counts the NaNs. */
FUNCTION void count_share(Share share, Selection selection, KeyRule rule, int shift,
                          local u32 *counts, u32 pitch, local u32 *nans)
{
    u32 own_nans = 0;
    for (u32 i = share.start; i < share.end; i += share.step) {
        Key bits = element(share, i);
        Key key = KEY_OF(bits, rule);
        own_nans += IS_NAN(bits, rule);
        if ((key & selection.known) == selection.found)
            atomic_inc(&counts[(u32)(key >> shift & (BINS - 1)) * pitch]);
    }
    if (!selection.known && own_nans)
        atomic_add(nans, own_nans);
}

FUNCTION Selection begin_selection(f64 fraction, u32 count)
{
    Position position = quantile_position(fraction, max(count, 1U));
    Selection selection = {0, 0, count, position.rank, 0, position.weight};
    return selection;
}

/* Finds the digit at `shift` from those counts. A macro, since they may be local or global. */
#define CHOOSE_DIGIT(selection, shift, counts, pitch)                             \
    do {                                                                          \
        u32 digit = 0;                                                            \
        while (digit < BINS - 1 && (selection).rank >= (counts)[digit * (pitch)]) \
            (selection).rank -= (counts)[digit++ * (pitch)];                      \
        (selection).equal = (counts)[digit * (pitch)];                            \
        (selection).found |= (Key)((Key)digit << (shift));                        \
        (selection).known |= (Key)((Key)(BINS - 1) << (shift));                   \
    } while (0)

/* The least of all the shares' answers is the key of the next rank, if that has any weight. */
FUNCTION Key next_key(Share share, Selection selection, KeyRule rule)
{
    if (selection.weight == 0 || selection.rank + 1 < selection.equal)
        return selection.found;
    Key next = (Key)-1;
    for (u32 i = share.start; i < share.end; i += share.step) {
        Key key = KEY_OF(element(share, i), rule);
        next = key > selection.found && key < next ? key : next;
    }
    return next;
}

FUNCTION f64 selected_value(QuantileTask task, Selection selection, Key next)
{
    return selection.count
               ? quantile_between(key_value(selection.found, task.rule), key_value(next, task.rule),
                                  selection.weight, task.is_median)
               : f64_from_bits((u64)0x7ff8 << 48);
}

FUNCTION void store_quantile(QuantileTask task, global char *output, u32 line, u32 group,
                             u32 fraction, f64 value)
{
    u32 inner = task.inner;
    i64 place = fraction * task.lines * task.groups + (line / inner * task.groups + group) * inner +
                line % inner;
    if (task.is_single)
        ((global u32 *)output)[place] = isnan(value) ? 0x7fc00000U : bits_of_f32((f32)value);
    else
        ((global f64 *)output)[place] = value;
}
