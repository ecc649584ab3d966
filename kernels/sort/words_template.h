/* The body of words.c, for the Word, NAMED and MOST_RUNS that it defines. */

static void NAMED(insertion_sort)(Word *words, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        Word word = words[i];
        int64_t place = i;
        for (; place > 0 && words[place - 1] > word; place--)
            words[place] = words[place - 1];
        words[place] = word;
    }
}

/* What is left of two runs, and of the room for them. */
typedef struct {
    const Word *a, *a_end, *b, *b_end;
    Word *to, *to_end;
} NAMED(Merge);

static inline int64_t NAMED(safe_steps)(const NAMED(Merge) * merge)
{
    return min64(merge->a_end - merge->a, merge->b_end - merge->b);
}

/* Takes the lowest word and the highest, without branches. */
static inline void NAMED(step)(NAMED(Merge) * merge)
{
    bool is_lower = *merge->b < *merge->a;
    *merge->to++ = is_lower ? *merge->b : *merge->a;
    merge->b += is_lower;
    merge->a += !is_lower;
    bool is_higher = merge->a_end[-1] > merge->b_end[-1];
    *--merge->to_end = is_higher ? merge->a_end[-1] : merge->b_end[-1];
    merge->a_end -= is_higher;
    merge->b_end -= !is_higher;
}

static void NAMED(finish)(NAMED(Merge) merge)
{
    for (int64_t steps; (steps = NAMED(safe_steps)(&merge)) > 0;)
        for (; steps > 0; steps--)
            NAMED(step)(&merge);
    memcpy(merge.to, merge.a < merge.a_end ? merge.a : merge.b,
           (size_t)(merge.to_end - merge.to) * sizeof(Word));
}

/* Each step waits for the one before, so the lower and the upper half are merged side by side. */
static void NAMED(merge)(Word *to, const Word *a, const Word *b, const Word *b_end)
{
    int64_t half = (b_end - a) / 2;
    int64_t taken = half - min64(half, b_end - b);
    for (int64_t most = min64(half, b - a); taken < most;) {
        int64_t trial = (taken + most) / 2;
        if (a[trial] <= b[half - trial - 1])
            taken = trial + 1;
        else
            most = trial;
    }
    NAMED(Merge) lower = {a, a + taken, b, b + half - taken, to, to + half};
    NAMED(Merge) upper = {a + taken, b, b + half - taken, b_end, to + half, to + (b_end - a)};
    for (int64_t steps;
         (steps = min64(NAMED(safe_steps)(&lower), NAMED(safe_steps)(&upper))) > 0;) {
        for (; steps > 0; steps--) {
            NAMED(step)(&lower);
            NAMED(step)(&upper);
        }
    }
    NAMED(finish)(lower);
    NAMED(finish)(upper);
}

/* Merges the runs that start at bound[0] to bound[runs - 1], and returns where the result lies. */
static Word *NAMED(merge_runs)(Word *words, Word *spare, const int64_t *bound, int runs)
{
    if (runs < 2)
        return words;
    Word *left = NAMED(merge_runs)(words, spare, bound, runs / 2);
    Word *right = NAMED(merge_runs)(words, spare, bound + runs / 2, runs - runs / 2);
    int64_t middle = bound[runs / 2];
    if (left != right)
        memcpy(right + bound[0], left + bound[0], (size_t)(middle - bound[0]) * sizeof *words);
    Word *to = right == words ? spare : words;
    NAMED(merge)(to + bound[0], right + bound[0], right + middle, right + bound[runs]);
    return to;
}

/* Returns where the result lies, or NULL if the words are more than `most` runs. */
static Word *NAMED(try_merging)(Word *words, Word *spare, int64_t count, int most)
{
    int64_t bound[MOST_RUNS + 1];
    bound[0] = 0;
    int runs = 1;
    for (int64_t i = 1; i < count; i++) {
        if (words[i] >= words[i - 1])
            continue;
        if (runs == most)
            return NULL;
        bound[runs++] = i;
    }
    bound[runs] = count;
    return NAMED(merge_runs)(words, spare, bound, runs);
}

/* Returns where the result lies. */
static Word *NAMED(radix_sort)(Word *from, Word *to, int64_t count, int low, int high)
{
    int bits = (int)divide_up(high - low, divide_up(high - low, DIGIT_BITS));
    Word mask = ((Word)1 << bits) - 1;
    for (int shift = low; shift < high; shift += bits) {
        uint32_t next[1 << DIGIT_BITS];
        memset(next, 0, sizeof *next << bits);
        for (int64_t i = 0; i < count; i++)
            next[from[i] >> shift & mask]++;
        if (next[*from >> shift & mask] == count)
            continue;
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            total += next[digit];
            next[digit] = total - next[digit];
        }
        for (int64_t i = 0; i < count; i++)
            to[next[from[i] >> shift & mask]++] = from[i];
        Word *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

/* The bits of the words' distances from the least, if those are at most `most`; else more. */
static int NAMED(range_bits)(const Word *words, int64_t count, int most, Word *least)
{
    enum { STRETCH = 64 };
    Word low = *words;
    Word high = low;
    for (int64_t i = 0; i < count && (high - low) >> most == 0;) {
        for (int64_t end = min64(i + STRETCH, count); i < end; i++) {
            low = words[i] < low ? words[i] : low;
            high = words[i] > high ? words[i] : high;
        }
    }
    *least = low;
    return 64 - __builtin_clzll((high - low) | 1);
}

/* For words within so few bits of the least that `spare` has room to count each. Equal neighbours
 * would wait for one counter, so there are several if they fit the cache. */
static void NAMED(counting_sort)(Word *words, Word *spare, int64_t count, Word least, int bits)
{
    int64_t ways = bits <= DIGIT_BITS && count >= COUNTERS << bits ? COUNTERS : 1;
    memset(spare, 0, (size_t)ways * sizeof *spare << bits);
    for (int64_t i = 0; i < count; i++)
        spare[(int64_t)(words[i] - least) * ways + (i & (ways - 1))]++;
    for (Word word = 0; word >> bits == 0; word++) {
        Word equal = 0;
        for (int64_t i = 0; i < ways; i++)
            equal += *spare++;
        for (Word i = 0; i < equal; i++)
            *words++ = least + word;
    }
}

void NAMED(sort_words)(Word *words, Word *spare, int64_t count, int low, int high)
{
    if (count <= LONGEST_INSERTION) {
        NAMED(insertion_sort)(words, count);
        return;
    }
    bool is_narrow = high - low <= NARROW_BITS;
    int countable = (int)min64(NARROW_BITS, 63 - __builtin_clzll((uint64_t)count));
    Word least = 0;
    int bits =
        low > 0 || high <= countable ? high : NAMED(range_bits)(words, count, countable, &least);
    if (low == 0 && bits <= countable) {
        NAMED(counting_sort)(words, spare, count, least, bits);
        return;
    }
    int most_runs = count < SHORTEST_VQSORT ? MOST_RUNS
                    : is_narrow             ? 2
                                            : (int)min64(MOST_RUNS, count / SHORTEST_VQSORT);
    Word *sorted = NAMED(try_merging)(words, spare, count, most_runs);
    if (!sorted && (is_narrow || !try_vqsort(&NAMED(vqsort), words, count)))
        sorted = NAMED(radix_sort)(words, spare, count, low, high);
    if (sorted == spare)
        memcpy(words, spare, (size_t)count * sizeof *words);
}

#undef Word
#undef NAMED
#undef MOST_RUNS
