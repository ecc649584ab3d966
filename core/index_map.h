/* Where each element of a view lies in the array behind it. Slices, flips, transpositions,
 * broadcasts, sliding windows and the splitting of an axis are all such maps. So is the way from
 * the space that a job walks to each of its arrays, and back. */
#ifndef CORE_INDEX_MAP_H
#define CORE_INDEX_MAP_H

#include "core/shape.h"

enum { NO_AXIS = -1 };

/* The array's index along its axis `a` is offset[a], plus step[v] times the view's index along each
 * axis `v` with axis[v] == a. Unused entries are zeros, so equal maps have equal bytes. */
typedef struct {
    int rank;           /* of the view */
    int source_rank;    /* of the array */
    int axis[MAX_RANK]; /* NO_AXIS where the view repeats the array; the step is then 0 */
    int64_t step[MAX_RANK];
    int64_t offset[MAX_RANK];
} IndexMap;

IndexMap index_map_identity(int rank);

/* Reverses the order of the axes. */
IndexMap index_map_transposed(int rank);

/* Gives the view one more axis, after those that it has. There must be room. */
void index_map_add_axis(IndexMap *map, int axis, int64_t step);

/* The map of a view, `outer`, of another view, `inner`. */
IndexMap index_map_compose(const IndexMap *outer, const IndexMap *inner);

bool index_map_is_identity(const IndexMap *map);

/* Whether the view's axes lie along distinct axes of the array, in the same order. */
bool index_map_keeps_order(const IndexMap *map);

/* Whether going through the view in C order only ever moves forward in the array. */
bool index_map_rises(const IndexMap *map);

/* The smallest evenly spaced grid in the array that holds a box of the view: every step[a]-th
 * element from the returned box's start on. Its size counts those. */
Box index_map_cover(const IndexMap *map, const Box *box, int64_t step[MAX_RANK]);

/* The rest are for plain maps, which only pair axes: each with at most one, at a step of 1 and no
 * offset. */

/* NumPy's broadcast of an array of `stored` shape, perhaps in Fortran order, to `rank` axes. */
IndexMap index_map_broadcast(const Shape *stored, bool reversed, int rank);

/* From the array to the view. */
IndexMap index_map_inverse(const IndexMap *map);

/* Exchanges two of the view's axes. */
void index_map_swap(IndexMap *map, int a, int b);

/* The array's axes for some of the view's. Each set has a bit for each axis. */
uint32_t index_map_axes(const IndexMap *map, uint32_t axes);

/* The array's axes that none of the view's lies along. */
uint32_t index_map_unpaired(const IndexMap *map);

/* The box of the array that a box of the view shows. */
Box index_map_box(const IndexMap *map, const Box *box);

/* The array's chunks along the view's axes, 1 where it repeats; rank 0 if there are none. */
Shape index_map_chunks(const IndexMap *map, const Shape *chunks);

/* Whether a view of this shape shows some element more than once. */
bool index_map_repeats(const IndexMap *map, const Shape *shape);

/* Whether going through a view of this shape in order goes through the array in order, once. */
bool index_map_is_in_order(const IndexMap *map, const Shape *shape);

#endif
