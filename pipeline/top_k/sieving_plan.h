/* Makes any plan that writes a SelectingSink from a device sieve its pieces there, or gives way
 * to a plan that searches a product without computing it. */
#ifndef PIPELINE_TOP_K_SIEVING_PLAN_H
#define PIPELINE_TOP_K_SIEVING_PLAN_H

#include "pipeline/run/job.h"
#include "pipeline/top_k/selecting_sink.h"

typedef struct {
    Plan base;
    PlanWrapper wrapper;
    PlanOps ops;
    SelectingSink *sink;
    Plan *inner, *search;
    const Routine *routine[MAX_ROUTINES]; /* the inner plan's, and then the sieve */
} SievingPlan;

/* Borrows the sink, and `search`, which is from gemm_search_open or NULL. Returns what the job is
 * to have for as long as that is being written. */
PlanWrapper *sieving_plan_init(SievingPlan *plan, SelectingSink *sink, Plan *search);

#endif
