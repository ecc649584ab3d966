/* A device's part of top_k: it replaces a piece of the searched array by that piece's survivors.
 *
 * Each line of the piece is cut into segments, and each segment leaves k Candidates, in any order,
 * with positions counted from the piece's start. Those of one line lie together, and the lines are
 * in C order. */
#ifndef KERNELS_TOP_K_SIEVE_H
#define KERNELS_TOP_K_SIEVE_H

#include "kernels/top_k/ranking.h"
#include "kernels/work.h"

/* A work-group keeps twice as many in local memory. */
enum { MOST_SIEVED = 1024 };

/* A piece is sieved only if its survivors take at most one part in so many of its bytes. */
enum { SIEVE_GAIN = 4 };

/* Its host's half only checks or replaces a device. The host engine's threads offer their pieces
 * straight to the heaps. */
typedef struct {
    Routine base;
    Ranking ranking;
    int axis;
    int64_t k;
} Sieve;

Sieve sieve_of(Ranking ranking, int axis, int64_t k);

/* The survivors of each line of a piece; 0 if that is not worth sieving. */
int64_t sieve_survivors(const Sieve *sieve, const Shape *piece);

/* The size of a slot's output in which pieces of up to so many bytes can be sieved. */
int64_t sieve_output_bytes(int64_t piece_bytes);

/* Adds a launch that sieves the step's output, if that is worth it. `routine` is the sieve's number
 * in the Work. */
void sieve_step(const Sieve *sieve, int routine, const Shape *piece, Step *step);

#endif
