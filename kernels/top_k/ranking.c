#include "kernels/top_k/ranking.h"

static u64 all_bits(KeyRule rule)
{
    return UINT64_MAX >> (64 - 8 * rule.bytes);
}

Ranking ranking_of(DType dtype, bool smallest_is_best)
{
    KeyRule rule = key_rule(dtype);
    return (Ranking){rule, smallest_is_best ? all_bits(rule) : 0};
}

u64 candidate_bits(Candidate candidate, Ranking ranking)
{
    KeyRule rule = ranking.rule;
    u64 quiet_nan = rule.infinity | rule.infinity >> 1;
    u64 bits = rule.negative && candidate.key == 0
                   ? quiet_nan
                   : order_key_bits(candidate.key ^ ranking.invert, rule);
    return candidate.place & 1 ? bits | rule.flip : bits;
}

void candidates_insert(Candidate *best, int64_t k, Candidate own)
{
    int64_t place = k;
    for (; place > 0 && candidate_beats(own, best[place - 1]); place--)
        if (place < k)
            best[place] = best[place - 1];
    if (place < k)
        best[place] = own;
}

/* The bits of floats rise from 0 to infinity, and then from -0 to minus infinity. The smallest
 * floats are the largest with their signs flipped. */
static BitRange floats_from(u64 least_key, const Ranking *ranking)
{
    KeyRule rule = ranking->rule;
    u64 turn = ranking->invert & rule.flip;
    u64 least = order_key_bits(least_key, rule);
    /* Both zeros have the key of 0, which is that of -0 once it is inverted. */
    if (least == 0)
        least = turn ? 1 : rule.flip;
    if (least & rule.flip)
        return (BitRange){turn, least};
    return (BitRange){least ^ turn, least < rule.infinity ? rule.infinity - least : 0};
}

BitRange range_that_beats(Candidate worst, int64_t position, const Ranking *ranking)
{
    KeyRule rule = ranking->rule;
    u64 all = all_bits(rule);
    u64 least_key = worst.key + (candidate_position(worst) < position && worst.key < all);
    if (rule.negative)
        return floats_from(least_key, ranking);
    return (BitRange){(ranking->invert ? 0 : least_key) ^ rule.flip, all - least_key};
}
