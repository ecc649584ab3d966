/* Folds the elements of a tile into the states of their groups, with the folds of cl/folds.cl.
 *
 * The values are dense, along a tile's FoldExtents, and there is one int32 label for each step in
 * depth. A negative label is left out. Each group has a row of states, one for every outer and
 * inner index, and each word of those has a plane of all the rows. */
#ifndef KERNELS_GROUPS_FOLDER_H
#define KERNELS_GROUPS_FOLDER_H

#include "kernels/host/loops.h"
#include "kernels/work.h"

/* A weighted mean of complex numbers has the most. */
enum { MOST_GROUP_FOLDS = 3 };

/* A device's tables grow with the groups, so it takes no more than these. */
enum { MOST_DEVICE_GROUPS = 4096 };

/* A tile is worth states of its own if it has so many elements for each. */
enum { LEAST_ELEMENTS_PER_STATE = 4 };

/* The arrays of a launch. */
enum { GROUP_STATES, GROUP_WORKSPACE, GROUP_LABELS, GROUP_VALUES, GROUP_SECOND_VALUES };

/* Its arguments. A tile's launches take the folds in turn, and then perhaps COUNT_MEMBERS. */
enum { GROUP_FOLD, GROUP_OUTER, GROUP_DEPTH, GROUP_INNER };

/* In place of a fold's number: the states are an int64 for each group, and there are no values. */
enum { COUNT_MEMBERS = -1 };

/* A launch gives the states of its tile alone. */
typedef struct {
    Routine base;
    const Program *folding; /* whose outputs name the folds; borrowed */
    int64_t groups;
} GroupFolder;

void group_folder_init(GroupFolder *folder, const Program *folding, int64_t groups);

/* The bytes of GROUP_WORKSPACE that a device needs; no more for a smaller tile. */
int64_t group_folder_workspace(const GroupFolder *folder, FoldExtents extents);

/* On the host: adds to the states that are there. `b` is for a fold that takes two values. */
void group_fold(const Output *output, States states, FoldExtents extents, const int32_t *label,
                const void *a, const void *b);

/* Likewise adds to each group's count of labels. */
void group_count(int64_t *members, const int32_t *label, int64_t depth);

/* In device.c and trial.c, for RoutineOps. */
bool group_folder_build(const Routine *routine, DeviceRoutine *device, Error *error);
bool group_folder_queue(const Routine *routine, const DeviceCall *call, Error *error);
bool group_folder_trial(const Routine *routine, RoutineTrial *trial);

#endif
