/* The stage of a reduction by groups. It writes only a temporary. */
#ifndef PIPELINE_GROUPS_STAGE_H
#define PIPELINE_GROUPS_STAGE_H

#include "pipeline/graph/planner.h"
#include "pipeline/groups/job.h"

/* Its node's inputs. */
enum { GROUPED_VALUES, GROUPED_LABELS, GROUPED_WEIGHTS };

/* The contract of Op.open_stage. `job` has what the node's parameters say, but no edges yet. */
Stage *group_stage_open(Planner *planner, Node *node, const Storing *storing, const GroupJob *job);

#endif
