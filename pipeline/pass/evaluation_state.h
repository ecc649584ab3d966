/* What evaluation.c, which plans the passes, shares with evaluation_run.c. */
#ifndef PIPELINE_PASS_EVALUATION_STATE_H
#define PIPELINE_PASS_EVALUATION_STATE_H

#include "pipeline/pass/evaluation.h"
#include "pipeline/pass/pass_plan.h"

struct Evaluation {
    FormulaJob job;
    ScheduleLimits limits;
    DType nominal;
    Source *array[MAX_REDUCTIONS];
    uint32_t unstored; /* the operands that come from a `product` */
    Plan *product[MAX_OPERANDS];
    double work[MAX_PASSES]; /* the bytes that each pass moves */
    Goal goal;
    Fill fill[MAX_ROOTS];
    Context context;
    Schedule schedule;
    Shapes shapes;
    PassPlan plan;
    Program spare;
    Figure figure[MAX_REDUCTIONS];
};

/* Makes the context that of the pass's root. What several roots share belongs to none of them. */
static inline void evaluation_turn_to(Evaluation *self, const Pass *pass)
{
    self->context.root = self->job.others > 0 ? pass->root : self->job.root;
}

/* Closes the arrays of the carried reductions. */
void evaluation_close_arrays(Evaluation *self);

#endif
