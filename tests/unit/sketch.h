/* A formula over arrays that have shapes and chunks but no elements, for tests of planning. */
#ifndef TESTS_UNIT_SKETCH_H
#define TESTS_UNIT_SKETCH_H

#include "pipeline/computation.h"
#include "pipeline/pass/pass_plan.h"

enum { SKETCH_OPERANDS = 4 };

typedef struct {
    Syntax syntax;
    Computation *computation;
    int root;
    int operands;
    Source source[SKETCH_OPERANDS];
    Source *operand[SKETCH_OPERANDS];
    Shapes shapes;
    Schedule schedule; /* from sketch_schedule */
    Goal goal;         /* these four from sketch_plan */
    Context context;
    PassCode *code;
    PassPlan plan;
    Share *share; /* these three from sketch_open_share; NULL if it is refused */
    Culprits culprits;
    Error error;
} Sketch;

/* `arrays` has a word for each of the float32 operands x, y, z and w: the stored shape, then any of
 * "/CHUNKS", ":F" for Fortran order, ":coded" and ":stream". If the formula takes several stages,
 * `shapes` stays empty. */
Sketch *sketch_open(const char *formula, const char *arrays);

/* Plans one shard instead. */
Sketch *sketch_open_share(const char *formula, const char *arrays, Shard shard);

/* With the limits that 1 GiB of memory gives. */
void sketch_schedule(Sketch *sketch);

/* The plan of the first pass, not yet arranged. */
Plan *sketch_plan(Sketch *sketch, int64_t carried_bytes);

void sketch_close(Sketch *sketch);

Shape shape_of(const char *text);

/* Fails the test unless the boxes hold every element of the shape just once. */
void assert_boxes_tile(const Box *box, int count, const Shape *shape);

/* Fails the test unless each face of the box lies between chunks or on the shape's own. */
void assert_box_holds_whole_chunks(const Box *box, const Shape *shape, const Shape *chunks);

#endif
