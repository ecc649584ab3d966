/* Decides whether tiles should be cut from slabs (see slab.h), and how large those are. */
#ifndef PIPELINE_PLAN_SLAB_SHAPE_H
#define PIPELINE_PLAN_SLAB_SHAPE_H

#include "pipeline/plan/tiling.h"

typedef struct {
    Shape space;                 /* of known extents */
    TileConstraints constraints; /* for a tile of whole chunks of every array */
    Shape tile;                  /* what those constraints gave */
    Shape unit;                  /* the smallest tile of whole chunks of the output */
    int64_t limit;               /* elements that a slab must not exceed */
} SlabProblem;

/* A multiple of the unit, or the whole extent, along each axis. It holds whole chunks if those fit,
 * and otherwise cuts as few as it can. False if the tile does as well by itself. */
bool choose_slab(const SlabProblem *problem, Shape *slab);

#endif
