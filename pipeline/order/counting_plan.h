/* The plan for one pass of a RadixSearch. The engine computes the values, and the threads that
 * would write them count them instead. */
#ifndef PIPELINE_ORDER_COUNTING_PLAN_H
#define PIPELINE_ORDER_COUNTING_PLAN_H

#include "pipeline/order/radix_search.h"
#include "pipeline/pass/edge.h"
#include "pipeline/plan/plan.h"
#include "pipeline/plan/tiling.h"

typedef struct {
    Plan base;
    Edge load;
    Program program; /* stores the load's value as the search takes it */
    uint32_t folded;
    Shape line;           /* the input's shape, with 1 along the other axes */
    const int32_t *label; /* for each element of that; NULL if all have the label 0 */

    /* These describe a pass. The search's lines are, in C order, those of `band` in which the
     * groups take the place of the first folded axis. */
    RadixSearch *search;
    Box band; /* of the input */
    int64_t first_group, groups;

    TileWalk walk;
    int64_t tiles_done;
} CountingPlan;

/* Whether a label is that of one of this pass's groups. */
static inline bool counting_plan_wants(const CountingPlan *plan, int32_t label)
{
    return label >= plan->first_group && label - plan->first_group < plan->groups;
}

/* Completes the base, once the fields up to `label` are set. The sources must be seekable. */
void counting_plan_init(CountingPlan *plan);

#endif
