/* The axes that a stage works along, and how its arrays lie along them. That is all that the
 * sharder knows of an operation. A set of the axes is a bit mask. */
#ifndef PIPELINE_PLAN_SPACE_H
#define PIPELINE_PLAN_SPACE_H

#include "core/index_map.h"
#include "formats/source.h"

enum { MAX_SPACE_ARRAYS = 32 };

/* What a box of a space needs along one axis of an array. Index i along the space's `axis` needs
 * the element first + i * step and a halo around that, as far as the array has them. */
typedef struct {
    int axis; /* or NO_AXIS if the array's axis is needed whole */
    int64_t first, step;
    int64_t before, after;
} Reach;

/* Each map here is plain, and leads from the axes that the user sees of an array to the space's. An
 * axis that it leaves unpaired is needed whole. */
typedef struct {
    Source *source;
    IndexMap along;
    const Reach *reach; /* for each axis, but without its `axis`; or NULL if there are no halos */
} SpaceArray;

typedef struct {
    Shape shape; /* its earlier axes are the better ones to cut */
    int arrays;
    SpaceArray array[MAX_SPACE_ARRAYS];
    IndexMap result;
    double point_bytes; /* what the arithmetic for one point is worth in bytes moved */
} Space;

/* What a stage gives if some axes of its space are cut. */
typedef struct {
    enum { CUT_INTO_BLOCKS, CUT_INTO_STATES, CUT_FORBIDDEN } kind;
    double states_bytes; /* of each part */
} CutEffect;

/* Returns the new axis, or NO_AXIS if there is no room for it. */
int space_add_axis(Space *space, int64_t extent);

/* What a box of the space needs of an array of that shape. */
Box space_box(const Box *box, const IndexMap *along, const Shape *shape);

/* The same for one of the space's arrays. */
Box space_array_box(const Box *box, const SpaceArray *array);

/* One element for each along the space's `axis`. */
Reach reach_along(int axis);

/* The elements that so many indexes in a row need, away from the array's ends. */
int64_t reach_span(const Reach *reach, int64_t count);

/* What a box of the space needs of an array that has a Reach for each axis. */
Box reach_box(const Reach *reach, const Box *box, const Shape *shape);

#endif
