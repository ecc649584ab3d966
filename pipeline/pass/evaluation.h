/* Evaluates a formula over its operands, pass by pass. */
#ifndef PIPELINE_PASS_EVALUATION_H
#define PIPELINE_PASS_EVALUATION_H

#include "pipeline/pass/figure.h"
#include "pipeline/run/job.h"

/* All of it is borrowed. */
typedef struct {
    const Formula *formula;
    Source *const *operand; /* distinct */
    int operands;
    int root; /* the term to store; or NO_TERM, to work out the reductions, which must be whole */
    DType dtype;
    uint32_t overflow;
    Fill fill;
    const Settings *settings;
    bool is_intermediate; /* the root is stored without loss, and `dtype` only widens the arithmetic
                           */
    const Box *place;     /* as in Shapes */
    StateExport *state_export; /* without a root: stores these reductions' states, and no others */
    const StateImport *state_import; /* for a merge */
    int others; /* further roots, each with a sink of its own; with reductions, `overflow` must be
                   OVERFLOW_ERROR */
    const int *other;
    const Fill *other_fill;
} FormulaJob;

typedef struct Evaluation Evaluation;

/* Checks types and shapes, plans the passes, and spools the streams that they would read twice.
 * Fills in the type, shape and storage of a `result` for each root. */
Evaluation *evaluation_open(const FormulaJob *job, Result *result, Demand *demand, Error *error);

/* Offers a plan from gemm_plan, which it borrows, in place of the operand that would hold its
 * result. True if one pass will run it and fold its blocks, so that the operand is never read. */
bool evaluation_take_product(Evaluation *evaluation, const Source *operand, Plan *product);

/* Of an intermediate root; as in Source. */
DType evaluation_nominal_dtype(const Evaluation *evaluation);

const Shapes *evaluation_shapes(const Evaluation *evaluation);

/* DTYPE_NONE if the reduction is local. */
DType evaluation_reduced_dtype(const Evaluation *evaluation, int reduction);

/* Without a root, `sink` is NULL or the part that states are exported to. As text, a root that is
 * an exact sum of integers is written with every digit. */
bool evaluation_run(Evaluation *evaluation, Job *job, Sink *sink, Error *error);

/* The same, with a sink for each root. */
bool evaluation_run_all(Evaluation *evaluation, Job *job, Sink *const *sink, Error *error);

/* After the run: the whole reduction that is this term. */
const Figure *evaluation_figure(const Evaluation *evaluation, int term);

/* Accepts NULL. */
void evaluation_close(Evaluation *evaluation);

#endif
