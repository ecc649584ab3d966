/* The axes along which a formula can be cut, and what a cut leaves for the merge. */
#ifndef PIPELINE_PASS_FORMULA_AXES_H
#define PIPELINE_PASS_FORMULA_AXES_H

#include "pipeline/pass/shapes.h"
#include "pipeline/plan/space.h"

/* An axis of its space is a set of terms' axes that broadcasting pairs, or that a reduction keeps.
 * Those that a spanning term needs whole are left out. */
typedef struct {
    const Shapes *shapes;
    int root;
    uint32_t doubled;          /* the space's axes that some term has twice */
    int operand[MAX_OPERANDS]; /* for each of the space's arrays, its number */
    IndexMap along[MAX_TERMS];
} FormulaAxes;

/* Fills in `axes` from its first two fields, and `space`, which is zeroed. */
bool formula_axes_find(FormulaAxes *axes, Space *space, Error *error);

/* The space's axes that a term has. */
uint32_t formula_axes_of(const FormulaAxes *axes, int term);

typedef struct {
    uint32_t culprits; /* the reductions that forbid the cut, by needing all the data first */
    uint32_t exported; /* the reductions whose states go in the parts; none for blocks */
    uint32_t stored;   /* the operands that the merge reads, which go in the first part */
} Division;

Division formula_divide(const FormulaAxes *axes, uint32_t cut);

CutEffect formula_cut_effect(const FormulaAxes *axes, uint32_t cut);

#endif
