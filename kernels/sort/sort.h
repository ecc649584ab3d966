/* A routine that sorts each line of a block, stably and in the order of cl/sort_keys.cl. */
#ifndef KERNELS_SORT_SORT_H
#define KERNELS_SORT_SORT_H

#include "kernels/lines.h"
#include "kernels/routine.h"

#define SORT_GLOBAL
#include "kernels/cl/sort_keys.cl"

/* The arrays of a launch. The input's box gives the lines and their positions. */
enum { SORT_OUTPUT, SORT_WORKSPACE, SORT_INPUT };

/* A work-group sorts so many elements by itself. */
enum { SORT_TILE = 2048 };

typedef struct {
    Routine base;
    SortRule rule;
    int axis;
    bool merges; /* its lines are longer than SORT_TILE */
} Sorter;

/* How elements of a real type are ordered. A complex128 stands for a wide pair. */
SortRule sort_rule(DType dtype);

/* For whole lines of `length`, of which a block may hold stretches. Returns the result's type. */
DType sorter_init(Sorter *sorter, DType dtype, int axis, int64_t length, bool takes_pairs,
                  uint32_t gives);

int64_t sorter_workspace(const Routine *routine, const Shape *output, const Shape *input,
                         bool on_device);

/* For each element of lines of that length, on one core. */
double sorter_host_seconds(const Sorter *sorter, int64_t length);

/* The two halves, and their trial. */
void sort_on_host(const Routine *routine, const RoutineLaunch *launch, void *const *data);
int64_t sort_host_workspace(const SortRule *rule, AxisLines lines);
bool sort_build(const Routine *routine, DeviceRoutine *device, Error *error);
bool sort_queue(const Routine *routine, const DeviceCall *call, Error *error);
int64_t sort_device_workspace(const SortRule *rule, AxisLines lines);
bool sort_trial(const Routine *routine, RoutineTrial *trial);

#endif
