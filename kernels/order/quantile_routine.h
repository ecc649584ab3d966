/* The routine for the quantiles of lines that a block holds whole. The block lies as
 * [outer][length] [inner], and the results as [fraction][outer][group][inner]. */
#ifndef KERNELS_ORDER_QUANTILE_ROUTINE_H
#define KERNELS_ORDER_QUANTILE_ROUTINE_H

#include "kernels/order/quantiles.h"
#include "kernels/routine.h"

/* The table has the fractions, and then `start` and `member`. */
typedef struct {
    Routine base;
    Quantiles quantiles;
    uint32_t outer_axes, inner_axes; /* of the input; a bit for each */
    int64_t length;
    int64_t groups;
    int64_t longest_group;
    bool has_parts;        /* a device shares each group among work-groups */
    const int32_t *start;  /* of each group among the members, and the end of the last */
    const int32_t *member; /* places in a line; NULL if there is one group of them all */
} QuantileRoutine;

/* Its arrays are those of pipeline/blocks/kernel.h: the results, a workspace, and the block. */
enum { QUANTILE_RESULTS, QUANTILE_WORKSPACE, QUANTILE_BLOCK };
extern const RoutineOps QUANTILE_ROUTINE;

/* The contract of BlockKernel.workspace. */
int64_t quantile_workspace(const Routine *routine, const Shape *output, const Shape *input,
                           bool on_device);

/* What has_parts should be, once the rest is filled in. */
bool quantile_suits_parts(const QuantileRoutine *routine);

int64_t quantile_device_workspace(const QuantileRoutine *routine, int64_t lines);

/* In quantile_device.c and quantile_trial.c, for QUANTILE_ROUTINE. */
bool quantile_build(const Routine *routine, DeviceRoutine *device, Error *error);
bool quantile_queue(const Routine *routine, const DeviceCall *call, Error *error);
bool quantile_trial(const Routine *routine, RoutineTrial *trial);

#endif
