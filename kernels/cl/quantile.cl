/* Quantiles by radix selection. A work-group takes `width` neighbouring lines, for one fraction and
 * one group. Its items share the lines' elements, and find each key four bits at a time.
 * It follows quantile_task.cl. */

kernel void quantiles(const QuantileTask task, global const f64 *table, global char *output,
                      i64 output_offset, global const char *input, i64 input_offset)
{
    local u32 counts[BINS * MOST_ITEMS];
    local u32 nans[MOST_ITEMS];
    local Key least[MOST_ITEMS];
    u32 item = get_local_id(0);
    u32 items = get_local_size(0);
    u32 width = task.width;
    u32 blocks = (task.lines + width - 1) / width;
    u32 column = item % width;
    u32 line = get_group_id(0) % blocks * width + column;
    u32 group = get_group_id(0) / blocks % (u32)task.groups;
    u32 fraction = get_group_id(0) / blocks / (u32)task.groups;
    Share share =
        share_of(task, table, input + input_offset, line, group, item / width, items / width);

    nans[item] = 0;
    Selection selection = {0, 0, 0, 0, 0, 0};
    for (int shift = 8 * sizeof(Key) - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        for (u32 i = item; i < BINS * width; i += items)
            counts[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        count_share(share, selection, task.rule, shift, counts + column, width, nans + column);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!selection.known)
            selection =
                begin_selection(table[fraction], count_ranked(task, table, group, nans[column]));
        CHOOSE_DIGIT(selection, shift, counts + column, width);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    Key next = next_key(share, selection, task.rule);
    least[item] = next;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= width || line >= task.lines)
        return;
    for (u32 i = item + width; i < items; i += width)
        next = least[i] < next ? least[i] : next;
    store_quantile(task, output + output_offset, line, group, fraction,
                   selected_value(task, selection, next));
}
