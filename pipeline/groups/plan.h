/* The one pass of a reduction by groups. */
#ifndef PIPELINE_GROUPS_PLAN_H
#define PIPELINE_GROUPS_PLAN_H

#include "pipeline/groups/job.h"
#include "pipeline/run/job.h"

typedef struct GroupPlan GroupPlan;

/* Borrows the job. Release it with free. Fills in the type and shape of `result`, and spools the
 * streams that no tiles could read once and in order. Fails with ERROR_UNAVAILABLE if one state for
 * each group is too much for the memory. */
GroupPlan *group_plan_open(const GroupJob *job, const Settings *settings, Result *result,
                           DType *nominal, Demand *demand, Error *error);

/* Those of all the results. */
double group_plan_states_bytes(const GroupPlan *plan);

/* The sink is a temporary, or a part if the job exports. */
bool group_plan_run(GroupPlan *plan, Job *job, Sink *sink, Error *error);

#endif
