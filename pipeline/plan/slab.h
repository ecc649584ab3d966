/* Keeps one slab of a source in host memory, for tiles that are smaller than its chunks or cross
 * them. The source is cut into equal slabs, and each of those into pieces of whole chunks. Threads
 * fill the pieces at once, and then copy their tiles out at once; the plan keeps those turns apart.
 */
#ifndef PIPELINE_PLAN_SLAB_H
#define PIPELINE_PLAN_SLAB_H

#include "formats/source.h"

/* The shapes are in stored axes. */
typedef struct {
    const Source *source;
    Shape size, piece;
    char *memory; /* NULL while it is closed */
} Slab;

/* A piece has about `piece_bytes`, unless a chunk is larger. */
bool slab_open(Slab *slab, const Source *source, const Shape *size, int64_t piece_bytes,
               Error *error);

/* Where to read a piece to. Its box is given in the whole source. */
void *slab_piece(const Slab *slab, const Box *piece);

/* Fills `data` densely with a box of the slab that was filled last. */
void slab_copy(const Slab *slab, const Box *box, void *data);

void slab_close(Slab *slab);

#endif
