/* On the host a pass goes through its block in pieces that stay in the cache. Each is first copied
 * with its edges filled in, so that every tap lies at a fixed offset from its window's start. */
#ifndef KERNELS_FILTER_PIECES_H
#define KERNELS_FILTER_PIECES_H

#include "kernels/filter/routine.h"

/* If the windows along the line have a step, its rows may be dealt out into phases: row r goes to
 * place r / step of phase r % step. Consecutive windows then start at consecutive places. */
typedef struct {
    PassLayout layout;
    int line; /* the number of that span */
    int64_t phases, phase_rows;
    int64_t stride[MOST_SPANS]; /* in the copy, from one element to the next along each span */
    int64_t step[MOST_SPANS];   /* and from one window to the next */
    int64_t elements;           /* of the copy */
} Piece;

Piece piece_of(const PassPlan *plan, const PassLayout *layout);

/* The layout of the block's first piece. */
PassLayout piece_choose(const FilterRoutine *self, const PassPlan *plan, const PassLayout *block);

/* A bound on the elements of any piece of this block, or of a smaller one. */
int64_t piece_most_elements(const FilterRoutine *self, const PassPlan *plan,
                            const PassLayout *block);

/* `input` is the whole block's. */
void piece_gather(const FilterRoutine *self, const Piece *piece, const char *input, char *copy);

/* Of each tap in the copy, from its window's start. */
void piece_offsets(const Piece *piece, const FilterPass *pass, int64_t *offset);

/* Pitches are in bytes. */
void copy_rows(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int64_t rows,
               int64_t row_bytes);

#endif
