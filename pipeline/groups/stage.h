/* The stage of a reduction by groups. Its pass writes a temporary. In a job that is cut into shards
 * it also takes the elementwise work on that, so that it can be the last stage, and store states.
 */
#ifndef PIPELINE_GROUPS_STAGE_H
#define PIPELINE_GROUPS_STAGE_H

#include "pipeline/graph/fusion.h"
#include "pipeline/graph/planner.h"
#include "pipeline/groups/plan.h"
#include "pipeline/pass/evaluation.h"

/* Its node's inputs. */
enum { GROUPED_VALUES, GROUPED_LABELS, GROUPED_WEIGHTS };

typedef struct {
    Stage base;
    GroupJob job;
    GroupPlan *plan;
    Fusion load[GROUPED_WEIGHTS + 1];

    bool stores; /* the rest counts */
    Temporary results;
    Fusion store;
    FormulaJob storing;
    Evaluation *evaluation;
    Box place[MAX_TERMS];
    Source *source[MAX_SOURCES]; /* of the demand */
} GroupStage;

/* The contract of Op.open_stage. `job` has what the producer's parameters say, but no edges yet. */
Stage *group_stage_open(Planner *planner, Node *node, const Node *producer, const Storing *storing,
                        const GroupJob *job);

/* Plans the stage for its job, again if that is narrowed, and sets its demand. */
bool group_stage_plan(GroupStage *stage, Result *result, DType *nominal, Error *error);

/* cutting.c */
extern const CuttingOps GROUP_CUTTING;

#endif
