/* Evaluates a formula over its operands, pass by pass. */
#ifndef PIPELINE_PASS_EVALUATION_H
#define PIPELINE_PASS_EVALUATION_H

#include "pipeline/pass/code.h"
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
    const Pairing *pairing;    /* NULL if coordinates have been checked, or need not be */
    const Box *place;          /* as in Shapes */
    StateExport *state_export; /* without a root: stores these reductions' states, and no others */
    const StateImport *state_import; /* for a merge */
} FormulaJob;

typedef struct Evaluation Evaluation;

/* Checks types and shapes, plans the passes, and spools the streams that they would read twice.
 * Fills in `result` if there is a root. */
Evaluation *evaluation_open(const FormulaJob *job, const Settings *settings, Result *result,
                            Demand *demand, Error *error);

const Shapes *evaluation_shapes(const Evaluation *evaluation);

/* DTYPE_NONE if the reduction is local. */
DType evaluation_reduced_dtype(const Evaluation *evaluation, int reduction);

/* Without a root, `sink` is NULL or the part that states are exported to. As text, a root that is
 * an exact sum of integers is written with every digit. */
bool evaluation_run(Evaluation *evaluation, Job *job, Sink *sink, Error *error);

/* After the run, these give the whole reduction that is this term. The number may be rounded; the
 * text is the shortest that reads back to its value, or has every digit of an integer. */
double evaluation_number(const Evaluation *evaluation, int term);
void evaluation_add_text(const Evaluation *evaluation, int term, Text *out);
int64_t evaluation_count(const Evaluation *evaluation, int term);
const int64_t *evaluation_bins(const Evaluation *evaluation, int term);

/* Accepts NULL. */
void evaluation_close(Evaluation *evaluation);

#endif
