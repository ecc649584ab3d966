/* Shapes of arrays, and boxes within them. The last axis varies fastest. */
#ifndef CORE_SHAPE_H
#define CORE_SHAPE_H

#include "core/error.h"

#include <stdint.h>

enum { MAX_RANK = 32 }; /* HDF5's limit */

/* The extent of an axis that only the end of a stream will reveal. */
#define LENGTH_UNKNOWN INT64_C(-1)

typedef struct {
    int rank;
    int64_t dim[MAX_RANK];
} Shape;

typedef struct {
    int64_t start[MAX_RANK];
    Shape size;
} Box;

typedef struct {
    char text[MAX_RANK * 21 + 4];
} ShapeText;

/* The number of elements of a shape that has passed shape_check, or LENGTH_UNKNOWN. */
int64_t shape_elements(const Shape *shape);

/* The number of elements under one index of the first axis. */
int64_t shape_row_elements(const Shape *shape);

/* The shape with an extent of 1 along the given axes. */
Shape shape_collapsed(const Shape *shape, uint32_t axes);

/* The product of the extents along the given axes, or LENGTH_UNKNOWN. */
int64_t shape_depth(const Shape *shape, uint32_t axes);

bool shape_equal(const Shape *a, const Shape *b);

Shape shape_reversed(const Shape *shape);

/* Fails with ERROR_DATA, naming `label`, unless byte counts of this shape fit in 63 bits. */
bool shape_check(const Shape *shape, const char *label, Error *error);

/* Reads "100x200" or "100,200"; one extent may be -1 if allowed. Fails with ERROR_USAGE. */
bool shape_parse(const char *text, bool allow_unknown, Shape *shape, Error *error);

/* "100x200", or "scalar". */
ShapeText shape_text(const Shape *shape);

/* "[100, 200]". */
ShapeText shape_list_text(const Shape *shape);

/* NumPy's broadcast of `other` into `shape`. An unknown extent yields to any but 1. */
bool shape_broadcast(Shape *shape, const Shape *other);

/* Fills `stride` with the steps, in elements, of a dense array of this shape. */
void shape_strides(const Shape *shape, int64_t *stride);

bool box_equal(const Box *a, const Box *b);

/* Whether two boxes of one rank have elements in common. Only then is `shared` set. */
bool box_overlap(const Box *a, const Box *b, Box *shared);

/* Of a box of the same rank, whose numbers may be anything. */
bool box_lies_within(const Box *box, const Shape *shape);

/* The box with its start counted from that of `outer`. */
Box box_counted_from(const Box *box, const Box *outer);

/* The position of the box's first element in an array of `shape`. */
int64_t box_offset(const Box *box, const Shape *shape);

/* The box's element number `position`, as a box. */
Box box_element(const Box *box, int64_t position);

/* "[3, 4]": the index in the whole array of the box's element number `position`. */
ShapeText box_index_text(const Box *box, int64_t position);

/* A box cut into the equally long runs that are contiguous in the whole array. */
typedef struct {
    int64_t count;
    int64_t length; /* elements in each run */
    int64_t first;
    Shape outer;
    int64_t stride[MAX_RANK];
} Runs;

Runs box_runs(const Box *box, const Shape *shape);

/* The same for every step[axis]-th element from the box's start on; its size counts those. */
Runs box_runs_every(const Box *box, const int64_t *step, const Shape *shape);

/* The position in the whole array at which run number `run` starts. */
int64_t runs_offset(const Runs *runs, int64_t run);

/* Whether the box is one run, which starts at `position`. */
bool box_continues(const Box *box, const Shape *shape, int64_t position);

#endif
