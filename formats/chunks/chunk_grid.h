/* Which elements of a selection lie in which chunk. */
#ifndef FORMATS_CHUNKS_CHUNK_GRID_H
#define FORMATS_CHUNKS_CHUNK_GRID_H

#include "core/shape.h"

/* Every step[axis]-th element from the box's start on; its size counts those. */
typedef struct {
    Box box;
    int64_t step[MAX_RANK];
} Selection;

/* `step` may be NULL for 1 along every axis. */
Selection selection_of(const Box *box, const int64_t *step);

/* The selected elements of one chunk. */
typedef struct {
    int64_t origin[MAX_RANK]; /* of the chunk, in the array */
    Box part;                 /* counted in the selection's own elements */
    bool started;
} ChunkVisit;

/* Moves a visit, all zeros at first, to the next chunk that holds any; false if none is left. */
bool chunk_visit_next(ChunkVisit *visit, const Selection *selection, const Shape *chunk);

/* How many of a selection's elements lie in the chunk at `origin`. */
int64_t selected_in_chunk(const Selection *selection, const int64_t *origin, const Shape *chunk);

/* The edge of a chunk that is nearest to `position`; that itself if `chunk` has rank 0. */
int64_t chunk_seam(const Shape *chunk, int axis, int64_t position);

/* How many chunks hold any of a selection that is not empty. */
int64_t chunks_touched(const Selection *selection, const Shape *chunk);

/* Where the visited elements start in the dense selection, if they are the whole chunk and lie side
 * by side there; else -1. */
int64_t chunk_visit_in_place(const ChunkVisit *visit, const Selection *selection,
                             const Shape *chunk);

/* Copies the visited elements between the whole chunk and the dense selection. */
void chunk_visit_copy(const ChunkVisit *visit, const Selection *selection, const Shape *chunk,
                      void *chunk_data, void *selected_data, int element_size, bool into_chunk);

#endif
