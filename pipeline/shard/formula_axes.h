/* The axes along which a formula can be cut, and what a cut leaves for the merge. */
#ifndef PIPELINE_SHARD_FORMULA_AXES_H
#define PIPELINE_SHARD_FORMULA_AXES_H

#include "pipeline/pass/shapes.h"
#include "pipeline/shard/cut.h"

/* An axis of the job is a set of terms' axes that broadcasting pairs, or that a reduction keeps.
 * Those that a spanning term needs whole are left out. */
typedef struct {
    const Shapes *shapes;
    int root;
    uint64_t doubled; /* the job's axes that some term has twice */
    Alignment along[MAX_TERMS];
} FormulaAxes;

/* Fills in `axes` from its first two fields, and all of `problem` but the result and its chunks. */
bool formula_axes_find(FormulaAxes *axes, CutProblem *problem, Error *error);

/* The job's axes that a term has. */
uint64_t formula_axes_of(const FormulaAxes *axes, int term);

typedef struct {
    uint32_t culprits; /* the reductions that forbid the cut, by needing all the data first */
    uint32_t exported; /* the reductions whose states go in the parts; none for blocks */
    uint32_t stored;   /* the operands that the merge reads, which go in the first part */
} Division;

Division formula_divide(const FormulaAxes *axes, uint64_t cut);

/* The reductions that keep the job from being cut anywhere useful. */
uint32_t formula_find_culprits(const FormulaAxes *axes, const CutProblem *problem);

#endif
