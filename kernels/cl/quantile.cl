/* Quantiles by radix selection. A work-group takes `width` neighbouring lines, for one fraction and
 * one group. Its items share the lines' elements, and find each key four bits at a time.
 * order/quantile_device.c defines Key, KEY_OF, IS_NAN and MOST_ITEMS. */

#define DIGIT_BITS 4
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
kernel void quantiles(const QuantileTask task, global const f64 *table, global char *output,
                      i64 output_offset, global const char *input, i64 input_offset)
{
    local u32 counts[BINS * MOST_ITEMS];
    local u32 nans[MOST_ITEMS];
    local Key least[MOST_ITEMS];
    u32 item = get_local_id(0);
    u32 items = get_local_size(0);
    u32 width = task.width;
    u32 inner = task.inner;
    u32 blocks = (task.lines + width - 1) / width;
    u32 column = item % width;
    u32 line = get_group_id(0) % blocks * width + column;
    u32 group = get_group_id(0) / blocks % (u32)task.groups;
    u32 fraction = get_group_id(0) / blocks / (u32)task.groups;
    global const int *start = (global const int *)(table + task.fractions);
    bool is_real = line < task.lines;
    Share share = {(global const Key *)(input + input_offset) +
                       (is_real ? line / inner * task.length * inner + line % inner : 0),
                   task.has_members ? start + task.groups + 1 : 0,
                   inner,
                   start[group] + item / width,
                   is_real ? start[group + 1] : 0,
                   items / width};

    nans[item] = 0;
    Key found = 0;
    Key known = 0;
    u32 count = 0;
    u32 rank = 0;
    u32 equal = 0;
    f64 weight = 0;
    for (int shift = 8 * sizeof(Key) - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        for (u32 i = item; i < BINS * width; i += items)
            counts[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        u32 own_nans = 0;
        for (u32 i = share.start; i < share.end; i += share.step) {
            Key bits = element(share, i);
            Key key = KEY_OF(bits, task.rule);
            own_nans += IS_NAN(bits, task.rule);
            if ((key & known) == found)
                atomic_inc(&counts[(u32)(key >> shift & (BINS - 1)) * width + column]);
        }
        if (!known && own_nans)
            atomic_add(&nans[column], own_nans);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!known) {
            count = nans[column] && !task.skips_nan
                        ? 0
                        : start[group + 1] - start[group] - nans[column];
            Position position = quantile_position(table[fraction], max(count, 1U));
            rank = position.rank;
            weight = position.weight;
        }
        u32 digit = 0;
        while (digit < BINS - 1 && rank >= counts[digit * width + column])
            rank -= counts[digit++ * width + column];
        equal = counts[digit * width + column];
        found |= (Key)((Key)digit << shift);
        known |= (Key)((Key)(BINS - 1) << shift);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    Key next = rank + 1 < equal ? found : (Key)-1;
    for (u32 i = share.start; weight != 0 && rank + 1 >= equal && i < share.end; i += share.step) {
        Key key = KEY_OF(element(share, i), task.rule);
        next = key > found && key < next ? key : next;
    }
    least[item] = next;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= width || !is_real)
        return;
    for (u32 i = item + width; i < items; i += width)
        next = least[i] < next ? least[i] : next;
    f64 value = count ? quantile_between(key_value(found, task.rule), key_value(next, task.rule),
                                         weight, task.is_median)
                      : f64_from_bits((u64)0x7ff8 << 48);
    i64 place = fraction * task.lines * task.groups + (line / inner * task.groups + group) * inner +
                line % inner;
    if (task.is_single)
        ((global u32 *)(output + output_offset))[place] =
            isnan(value) ? 0x7fc00000U : bits_of_f32((f32)value);
    else
        ((global f64 *)(output + output_offset))[place] = value;
}
