/* The host's side of cl/top_k_ranking.cl. */
#ifndef KERNELS_TOP_K_RANKING_H
#define KERNELS_TOP_K_RANKING_H

#include "kernels/order/keys.h"

/* After the keys, which it uses. */
#include "kernels/cl/top_k_ranking.cl"

/* For any real type. */
Ranking ranking_of(DType dtype, bool smallest_is_best);

/* The element's bits again. A NaN keeps only its sign. */
u64 candidate_bits(Candidate candidate, Ranking ranking);

static inline int64_t candidate_position(Candidate candidate)
{
    return (int64_t)(~candidate.place >> 1);
}

/* The same element in a line that has `distance` more before it. It must be one. */
static inline Candidate candidate_moved(Candidate candidate, int64_t distance)
{
    return (Candidate){candidate.key, candidate.place - 2 * (u64)distance};
}

static inline bool candidate_beats(Candidate a, Candidate b)
{
    __extension__ typedef unsigned __int128 u128;
    return ((u128)a.key << 64 | a.place) > ((u128)b.key << 64 | b.place);
}

/* Keeps the k that are `best` in order. It is slow unless few get in. */
void candidates_insert(Candidate *best, int64_t k, Candidate own);

/* The bit patterns from `first` to `first + span`, counting on from all ones to zero. */
typedef struct {
    u64 first, span;
} BitRange;

/* Holds every element, from `position` on, that would beat `worst`. It holds no others but some
 * NaNs, or ties with an integer type's last value. */
BitRange range_that_beats(Candidate worst, int64_t position, const Ranking *ranking);

#endif
