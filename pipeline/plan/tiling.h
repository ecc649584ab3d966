/* Cuts a space into tiles that suit the storage behind it. */
#ifndef PIPELINE_PLAN_TILING_H
#define PIPELINE_PLAN_TILING_H

#include "formats/source.h"
#include "pipeline/plan/tile_view.h"

enum { MAX_GRAINS = 8 };

typedef struct {
    int64_t target;          /* elements in a tile, unless chunks call for more */
    int64_t limit;           /* elements that a tile must not exceed */
    bool in_order;           /* each tile must be contiguous, for a stream */
    uint32_t deep;           /* a bit for each axis that is folded, along which some depth pays */
    Shape grain[MAX_GRAINS]; /* chunk shapes to hold whole if they fit, most important first */
    int grains;
    bool in_memory; /* the order of reads does not matter */
    /* If some array is stored in another order: its axes, the fastest first. */
    int fast_axes;
    int fast_axis[MAX_RANK];
    Shape spanned; /* what an element of the space stands for, and its runs include; or rank 0 */
} TileConstraints;

/* Adds chunks to the constraints, unless their rank is 0 or there is no room for more. */
void constrain_to_chunks(TileConstraints *constraints, Shape chunks);

/* Adds what a source needs: its order if it is a stream, its fast axis and its chunks. */
void constrain_to_source(TileConstraints *constraints, const Source *source, const IndexMap *map);

/* Lowers a tile's target if the source is a slice that takes little of each chunk, since a few of
 * its elements are then much work. */
int64_t target_for_source(const Source *source, int64_t target);

/* The first extent of `space` may be unknown. */
Shape choose_tile(const Shape *space, const TileConstraints *constraints);

/* Of whole chunks, as far as the limit allows. */
Shape smallest_tile(const Shape *space, const TileConstraints *constraints);

/* Its extent along all the `deep` axes together. */
int64_t tile_depth(const Shape *tile, const TileConstraints *constraints);

/* Among how many tiles a chunk is shared on average: along one axis, and in all. */
double parts_per_chunk(int64_t extent, int64_t edge, int64_t chunk);
double tiles_per_chunk(const Shape *space, const Shape *tile, const Shape *grain);

/* Goes through the tiles of a region in C order. Those at its far edges are smaller. */
typedef struct {
    Box region; /* an unknown first extent never ends */
    Shape tile;
    int64_t position[MAX_RANK];
    bool done;
} TileWalk;

TileWalk tile_walk(const Box *region, const Shape *tile);

/* False when no tile is left. */
bool tile_walk_next(TileWalk *walk, Box *box);

/* The number of tiles in a space, or LENGTH_UNKNOWN. */
int64_t tile_count(const Shape *space, const Shape *tile);

#endif
