/* Folds values by their labels, in a fixed order and without atomics. The labels are sorted in
 * segments. A work-item then owns one state in one of several copies, and gathers its group's
 * elements from every so many segments. Another merges the copies.
 *
 * Needs SEGMENT_BITS, and GROUP_FOLDS(X), with X(name, Value, Word, words) for each fold. */

#define SEGMENT (1U << SEGMENT_BITS)
#define ARRAY(name) global char *name##_buffer, long name##_offset
#define AT(Type, name) ((global Type *)(name##_buffer + name##_offset))

/* The workspace has each segment's places in sorted order; then for each segment, where every group
 * starts among those and where the last one ends; and then the copies. */
#define ORDER_OF(segment) (AT(u16, work) + (long)(segment)*SEGMENT)
#define STARTS_OF(segment) (ORDER_OF(segments) + (long)(segment) * (groups + 1))

/* A work-group for each segment. The place in each key makes the bitonic sort a stable one. */
kernel void sort_labels(ARRAY(work), ARRAY(labels), u32 segments, u32 groups, u32 depth)
{
    local u32 key[SEGMENT];
    u32 segment = get_group_id(0);
    u32 item = get_local_id(0);
    u32 items = get_local_size(0);
    for (u32 i = item; i < SEGMENT; i += items) {
        u32 at = segment * SEGMENT + i;
        key[i] = (at < depth ? min(AT(u32, labels)[at], groups) : groups) << SEGMENT_BITS | i;
    }
    for (u32 length = 2; length <= SEGMENT; length *= 2) {
        for (u32 gap = length / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            for (u32 pair = item; pair < SEGMENT / 2; pair += items) {
                u32 i = 2 * pair - (pair & (gap - 1));
                u32 low = min(key[i], key[i + gap]);
                u32 high = max(key[i], key[i + gap]);
                key[i] = i & length ? high : low;
                key[i + gap] = i & length ? low : high;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 i = item; i < SEGMENT; i += items)
        ORDER_OF(segment)[i] = key[i] % SEGMENT;
    for (u32 group = item; group <= groups; group += items) {
        u32 below = 0;
        for (u32 step = SEGMENT; step > 0; step /= 2)
            if (below + step <= SEGMENT && key[below + step - 1] >> SEGMENT_BITS < group)
                below += step;
        STARTS_OF(segment)[group] = below;
    }
}

kernel void count_members(ARRAY(work), ARRAY(out), u32 segments, u32 groups)
{
    u32 group = get_global_id(0);
    if (group >= groups)
        return;
    i64 count = 0;
    for (u32 segment = 0; segment < segments; segment++)
        count += STARTS_OF(segment)[group + 1] - STARTS_OF(segment)[group];
    AT(i64, out)[group] = count;
}

/* Neighbouring work-items have one group, and neighbouring inner indexes. */
#define GROUP_KERNELS(name, Value, Word, words)                                          \
    kernel void gather_##name(ARRAY(work), ARRAY(out), ARRAY(a), ARRAY(b), u32 segments, \
                              u32 groups, u32 outer, u32 depth, u32 inner, u32 copies)   \
    {                                                                                    \
        u32 row = outer * inner;                                                         \
        u32 states = groups * row;                                                       \
        u32 copy = get_global_id(0) / states;                                            \
        u32 state = get_global_id(0) % states;                                           \
        if (copy >= copies)                                                              \
            return;                                                                      \
        u32 group = state / row;                                                         \
        u32 first = state % row / inner * depth * inner + state % inner;                 \
        Word s[words];                                                                   \
        for (int w = 0; w < words; w++)                                                  \
            s[w] = 0;                                                                    \
        for (u32 segment = copy; segment < segments; segment += copies) {                \
            u32 end = STARTS_OF(segment)[group + 1];                                     \
            for (u32 i = STARTS_OF(segment)[group]; i < end; i++) {                      \
                u32 at = first + (segment * SEGMENT + ORDER_OF(segment)[i]) * inner;     \
                name##_add(s, AT(Value, a)[at], AT(Value, b)[at]);                       \
            }                                                                            \
        }                                                                                \
        for (int w = 0; w < words; w++)                                                  \
            AT(Word, out)[((long)copy * words + w) * states + state] = s[w];             \
    }                                                                                    \
    kernel void merge_##name(ARRAY(copies), ARRAY(out), u32 states, u32 copies)          \
    {                                                                                    \
        u32 state = get_global_id(0);                                                    \
        if (state >= states)                                                             \
            return;                                                                      \
        Word s[words], t[words];                                                         \
        for (int w = 0; w < words; w++)                                                  \
            s[w] = 0;                                                                    \
        for (long copy = 0; copy < copies; copy++) {                                     \
            for (int w = 0; w < words; w++)                                              \
                t[w] = AT(Word, copies)[(copy * words + w) * states + state];            \
            name##_merge(s, t);                                                          \
        }                                                                                \
        for (int w = 0; w < words; w++)                                                  \
            AT(Word, out)[(long)w * states + state] = s[w];                              \
    }

GROUP_FOLDS(GROUP_KERNELS)
