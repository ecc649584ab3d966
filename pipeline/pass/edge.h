/* The elementwise formula at an edge of a product or a routine: what is loaded as a side, or what
 * is stored. */
#ifndef PIPELINE_PASS_EDGE_H
#define PIPELINE_PASS_EDGE_H

#include "pipeline/pass/formula.h"
#include "pipeline/plan/plan.h"

enum { MAX_EDGE_SOURCES = 16 };

/* The tags of a program's inputs that are not the number of a source. */
enum { TAG_PRODUCED = -1, TAG_POSITION = -2 };

/* The formula has no reductions, and its last term is its value. Its operands are the sources,
 * which broadcast together; but in a store what was produced comes before them. All is borrowed. */
typedef struct {
    const Formula *formula;
    int sources;
    Source *source[MAX_EDGE_SOURCES];
    int64_t origin[MAX_RANK]; /* of a shard's share in the whole value, for messages */
} Edge;

/* What a side's values are like. */
typedef struct {
    DType dtype;  /* as NumPy has it */
    DType held;   /* a type that they all fit, though integers on the way may leave their own */
    double bound; /* on an integer's magnitude */
} SideType;

/* Adds the formula to a program. `produced` is NULL for a side. Errors point into the script. */
bool edge_lower(const Edge *edge, Expression *expression, const Value *produced, Value *value,
                Error *error);

/* Ends a program with a side's formula, stored as a type that holds its values. */
bool edge_load(const Edge *side, Expression *expression, DType dtype, Error *error);

/* Ends a program with a store's formula, and gives the types of what it stores, as in Source. */
bool edge_store(const Edge *store, Expression *expression, Value produced, bool is_intermediate,
                DType *stored, DType *nominal, Error *error);

/* `wanted` is --dtype, or DTYPE_NONE. */
bool edge_side_type(const Edge *side, DType wanted, uint32_t overflow, SideType *type,
                    Error *error);

/* source_spool for each of its sources. */
bool edge_spool(const Edge *edge, Error *error);

Shape edge_side_shape(const Edge *side);

/* Whether they are one formula of the same sources. */
bool edges_are_equal(const Edge *a, const Edge *b);

/* Reads what a box of the edge's value needs of its sources, which the plan lists, and gives a view
 * of each. */
void edge_add_reads(const Edge *edge, const Plan *plan, Tile *tile, const Box *box, View *source);

/* Launches the plan's program of that number on those views. `produced` is NULL for a side. */
void edge_add_launch(const Plan *plan, Tile *tile, int program, const Shape *size,
                     const View *source, const View *produced, const View *output);

#endif
