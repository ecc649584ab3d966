/* Defines the table PRIMINGS, for whichever vector unit the compiler is aimed at.
 *
 * The keys are dealt out to at least 2k groups. The k-th best of the groups' best is a threshold
 * that at least k reach, and few more. Those are ranked by counting the ones that beat each. From
 * the worst to the best, they are a heap. */
#include "core/sizes.h"
#include "kernels/top_k/priming.h"

enum { WIDTH = 16, MOST_GROUPS = 2 * LARGEST_PRIMED_K + WIDTH };

/* Of 64 bytes that are 0 or 1. The product adds up a word's eight in its top byte. */
static inline u64 gather_bits(const u8 *flag)
{
    u64 bits = 0;
    for (int i = 0; i < 64; i += 8) {
        u64 word;
        memcpy(&word, flag + i, sizeof word);
        bits |= word * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return bits;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ACROSS(i) _Pragma("GCC unroll 4") for (int i = 0; i < WIDTH; i++)

/* Both take keys that WIDTH more follow, as zeros for the first. */
#define SELECTION(Key)                                                                         \
    static Key threshold_##Key(const Key *key, int count, int groups, int k)                   \
    {                                                                                          \
        Key best[MOST_GROUPS];                                                                 \
        for (int group = 0; group < groups; group += WIDTH) {                                  \
            Key own[WIDTH] = {0};                                                              \
            for (int at = group; at < count; at += groups)                                     \
                ACROSS(i) own[i] = key[at + i] > own[i] ? key[at + i] : own[i];                \
            memcpy(best + group, own, sizeof own);                                             \
        }                                                                                      \
        Key threshold = 0;                                                                     \
        for (int group = 0; group < groups; group += WIDTH) {                                  \
            Key as_good[WIDTH] = {0};                                                          \
            for (int other = 0; other < groups; other++)                                       \
                ACROSS(i) as_good[i] += best[other] >= best[group + i];                        \
            ACROSS(i)                                                                          \
            {                                                                                  \
                Key own = best[group + i] & -(Key)(as_good[i] >= (Key)k);                      \
                threshold = own > threshold ? own : threshold;                                 \
            }                                                                                  \
        }                                                                                      \
        return threshold;                                                                      \
    }                                                                                          \
    static void rank_##Key(const Key *key, int count, Key *rank)                               \
    {                                                                                          \
        for (int at = 0; at < count; at += WIDTH) {                                            \
            Key better[WIDTH] = {0};                                                           \
            for (int other = 0; other < count; other++)                                        \
                ACROSS(i)                                                                      \
            better[i] +=                                                                       \
                (key[other] > key[at + i]) | ((key[other] == key[at + i]) & (other < at + i)); \
            memcpy(rank + at, better, sizeof better);                                          \
        }                                                                                      \
    }

#define PRIMING(Bits, Key)                                                                       \
    static void prime_##Bits(Candidate *heap, int k, const void *data, int count, int64_t first, \
                             Ranking ranking)                                                    \
    {                                                                                            \
        const Bits *element = data;                                                              \
        Key key[MOST_PRIMED + WIDTH];                                                            \
        for (int i = 0; i < count; i++)                                                          \
            key[i] = rank_key_##Bits(element[i], ranking);                                       \
        memset(key + count, 0, WIDTH * sizeof *key);                                             \
        Key threshold = threshold_##Key(key, count, (int)round_up(2 * k, WIDTH), k);             \
        u8 reaches[MOST_PRIMED] = {0};                                                           \
        for (int i = 0; i < count; i++)                                                          \
            reaches[i] = key[i] >= threshold;                                                    \
        int place[MOST_PRIMED];                                                                  \
        int kept = 0;                                                                            \
        for (int at = 0, ties = 0; at < count; at += 64) {                                       \
            for (u64 left = gather_bits(reaches + at); left; left &= left - 1) {                 \
                Key own = key[place[kept] = at + __builtin_ctzll(left)];                         \
                key[kept] = own;                                                                 \
                /* Of those that tie with the threshold, only the first k could be needed. */    \
                ties += own == threshold;                                                        \
                kept += (own != threshold) | (ties <= k);                                        \
            }                                                                                    \
        }                                                                                        \
        Key rank[MOST_PRIMED];                                                                   \
        rank_##Key(key, kept, rank);                                                             \
        Candidate sorted[MOST_PRIMED];                                                           \
        for (int i = 0; i < kept; i++)                                                           \
            sorted[rank[i]] = (Candidate){                                                       \
                key[i], candidate_place(element[place[i]], first + place[i], ranking)};          \
        for (int i = 0; i < k; i++)                                                              \
            heap[i] = sorted[k - 1 - i];                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

SELECTION(u32)
SELECTION(u64)
PRIMING(u8, u32)
PRIMING(u16, u32)
PRIMING(u32, u32)
PRIMING(u64, u64)

Priming *const PRIMINGS[] = {prime_u8, prime_u16, prime_u32, prime_u64};
