/* Folds a program's outputs along the middle axes of a box. A work-group takes `across` results,
 * deals each one's share of the depth out over `down` work-items, and merges their states as a
 * tree, so that the order never varies. The groups of one row of the grid write one copy,
 * and a second launch may merge those. */

#define EACH_WORD(words) _Pragma("unroll") for (int word = 0; word < (words); word++)
#define SHARED(Word, word, item) (*(local Word *)&shared[first + (word)][item])

#define DECLARE(number, name, Word, words, a, b) \
    Word state##number[words];                   \
    for (int word = 0; word < (words); word++)   \
        state##number[word] = 0;

#define ADD(number, name, Word, words, a, b) name##_add(state##number, a, b);

#define exact_add(state, a, b) sum_add_product(state, a, b)
#define tally_add(state, a, b)                  \
    if ((u64)(a) < sizeof(state) / sizeof(i64)) \
    state[a]++

#define SHARE(number, name, Word, words, a, b)                       \
    EACH_WORD(words) SHARED(Word, word, item) = state##number[word]; \
    first += (words);

#define MERGE(number, name, Word, words, a, b)                      \
    {                                                               \
        Word other[words];                                          \
        EACH_WORD(words) other[word] = SHARED(Word, word, partner); \
        name##_merge(state##number, other);                         \
        first += (words);                                           \
    }

#define STORED(number, Word, words, copy) \
    OUTPUT(number, Word)[((copy) * (words) + word) * results + result]

#define TAKE_COPY(number, name, Word, words, a, b)                        \
    {                                                                     \
        Word other[words];                                                \
        EACH_WORD(words) other[word] = STORED(number, Word, words, copy); \
        EACH_WORD(words) STORED(number, Word, words, copy) = 0;           \
        name##_merge(state##number, other);                               \
    }

#define WRITE(number, name, Word, words, a, b) \
    EACH_WORD(words) STORED(number, Word, words, get_group_id(1)) = state##number[word];

/* Counters are too many for the tree. They belong to whole arrays, so the group has one result. */
#define ADD_UP(number, name, Word, words, a, b) \
    add_up(state##number, words, counters, OUTPUT(number, i64) + get_group_id(1) * (words));

FUNCTION void add_up(const i64 *state, int words, local i64 (*shared)[GROUP + 1], global i64 *out)
{
    int item = get_local_id(0);
    for (int first = 0; first < words; first += COUNTERS_AT_ONCE) {
        int count = min(COUNTERS_AT_ONCE, words - first);
        for (int word = 0; word < count; word++)
            shared[word][item] = state[first + word];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int word = item; word < count; word += GROUP) {
            i64 total = 0;
            for (int other = 0; other < GROUP; other++)
                total += shared[word][other];
            out[first + word] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

kernel void run_program(LAUNCH_PARAMETERS)
{
#if FOLD_WORDS
    local u64 shared[FOLD_WORDS][GROUP];
#endif
#if COUNTERS_AT_ONCE
    local i64 counters[COUNTERS_AT_ONCE][GROUP + 1];
#endif
    u32 depth = (u32)launch.depth;
    u32 inner = (u32)launch.inner;
    u32 results = (u32)launch.outer * inner;
    u32 across = (u32)launch.across;
    u32 down = GROUP / across;
    /* Neighbouring work-items read neighbouring elements. */
    u32 item = get_local_id(0);
    u32 lane = inner == 1 ? item % down : item / across;
    u32 result = get_group_id(0) * across + (inner == 1 ? item / down : item % across);

    STATE_FOLDS(DECLARE)
    COUNTER_FOLDS(DECLARE)
    u32 start = result / inner * depth * inner + result % inner;
    u32 end = result < results && !launch.merged ? depth : 0;
    for (u32 step = get_group_id(1) * down + lane; step < end; step += get_num_groups(1) * down) {
        EVALUATE_AT(start + step * inner)
        STATE_FOLDS(ADD)
        COUNTER_FOLDS(ADD)
    }

#if FOLD_WORDS
    for (u32 copy = lane; result < results && copy < (u32)launch.merged; copy += down) {
        STATE_FOLDS(TAKE_COPY)
    }
    for (u32 half_down = down / 2; half_down > 0; half_down /= 2) {
        int first = 0;
        STATE_FOLDS(SHARE)
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < half_down) {
            u32 partner = item + half_down * (inner == 1 ? 1 : across);
            first = 0;
            STATE_FOLDS(MERGE)
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0 && result < results) {
        STATE_FOLDS(WRITE)
    }
#endif
    COUNTER_FOLDS(ADD_UP)
}
