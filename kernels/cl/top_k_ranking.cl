/* The order in which top_k ranks elements. In the common subset of C and OpenCL C; it follows
 * order_keys.cl. */

typedef struct {
    KeyRule rule;
    u64 invert; /* all of an element's bits if the smallest is the best; else 0 */
} Ranking;

/* An element and where it lies in its line. The one with the greater key, and then the greater
 * place, is the better. All zeros stands for no element, and is worse than any. */
typedef struct {
    u64 key;
    u64 place; /* the complement of its position, and below that the sign of a float */
} Candidate;

/* Unlike an order key, this is one for both zeros, and the least for NaN in either direction. */
#define RANK_KEY(Bits)                                                                     \
    FUNCTION Bits rank_key_##Bits(Bits bits, Ranking ranking)                              \
    {                                                                                      \
        Bits minus_zero = ranking.rule.negative ? (Bits)ranking.rule.flip : 0;             \
        Bits key = order_key_##Bits(bits == minus_zero ? 0 : bits, ranking.rule);          \
        return is_nan_##Bits(bits, ranking.rule) ? 0 : (Bits)(key ^ (Bits)ranking.invert); \
    }
RANK_KEY(u8)
RANK_KEY(u16)
RANK_KEY(u32)
RANK_KEY(u64)

FUNCTION u64 candidate_place(u64 bits, i64 position, Ranking ranking)
{
    return ~(u64)position << 1 | (ranking.rule.negative && bits & ranking.rule.flip);
}

FUNCTION Candidate candidate_of(u64 bits, i64 position, Ranking ranking)
{
    u64 bytes = ranking.rule.bytes;
    Candidate candidate;
    candidate.key = bytes == 4   ? rank_key_u32((u32)bits, ranking)
                    : bytes == 8 ? rank_key_u64(bits, ranking)
                    : bytes == 2 ? rank_key_u16((u16)bits, ranking)
                                 : rank_key_u8((u8)bits, ranking);
    candidate.place = candidate_place(bits, position, ranking);
    return candidate;
}
