/* The shape of each of a formula's terms, and what it depends on. */
#ifndef PIPELINE_PASS_SHAPES_H
#define PIPELINE_PASS_SHAPES_H

#include "formats/source.h"
#include "pipeline/pass/formula.h"

/* What a term uses directly, without looking inside reductions. */
typedef struct {
    uint32_t operands;
    uint32_t reductions;
    uint32_t spannings;
} Uses;

typedef struct {
    const Formula *formula;
    Source *const *operand;
    const Box *place; /* NULL, or for a shard where each term lies in the whole job */
    uint32_t folded[MAX_REDUCTIONS]; /* a bit for each axis of its argument */
    Uses uses[MAX_TERMS];
    Shape shape[MAX_TERMS]; /* only a first extent may be unknown */
} Shapes;

/* `bit` is declared, so it cannot be parenthesised. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_BIT(bit, mask)        \
    for (int bit = 0; bit < 32; bit++) \
        if ((mask) >> bit & 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fills in `shapes` from its first three fields. Spools a stream whose unknown length would come to
 * lie along any axis but the first. Fails with ERROR_DATA for shapes that do not fit. */
bool shapes_infer(Shapes *shapes, Error *error);

/* shape_broadcast, which fails with ERROR_DATA, naming the two. */
bool broadcast_or_fail(Shape *shape, const char *label, const Shape *other, const char *other_label,
                       Error *error);

/* Of a reduction's argument. */
int reduced_term(const Shapes *shapes, int reduction);
const Shape *reduced_shape(const Shapes *shapes, int reduction);
Uses reduced_uses(const Shapes *shapes, int reduction);

/* An element of a term, counted as in the whole job. */
Box element_in_whole(const Shapes *shapes, int term, Box element);

/* Whether it folds every axis. */
bool reduction_is_whole(const Shapes *shapes, int reduction);

/* The first of the given axes and all after it. */
uint32_t axes_from_first(uint32_t axes, int rank);

bool has_unknown_length(const Shape *shape);

#endif
