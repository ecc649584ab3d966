/* The axes that a stage works along, and how its arrays lie along them. That is all that the
 * sharder knows of an operation. A set of the axes is a bit mask. */
#ifndef PIPELINE_PLAN_SPACE_H
#define PIPELINE_PLAN_SPACE_H

#include "core/index_map.h"
#include "formats/source.h"

enum { MAX_SPACE_ARRAYS = 32 };

/* Each map here is plain, and leads from the axes that the user sees of an array to the space's. An
 * axis that it leaves unpaired is needed whole. */
typedef struct {
    Source *source;
    IndexMap along;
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

#endif
