/* What the two halves of a filter's routine share. They do the same sums in the same order. */
#ifndef KERNELS_FILTER_ROUTINE_H
#define KERNELS_FILTER_ROUTINE_H

#include "kernels/filter/filter.h"
#include "kernels/filter/network.h"

/* A longer sum is made of sums of so many, which keeps its error small. */
enum { TAPS_PER_SUM = 128 };
/* A box of more taps is built in levels, each of LEVEL_PARTS boxes of the level before. */
enum { MOST_BOX_TAPS = 12, LEVEL_PARTS = 4 };
enum { NOT_IN_TABLE = -1, WORKSPACE_ALIGNMENT = 256 };

/* The workspace of a block that is too large for the kernels. */
#define UNFIT_BYTES (INT64_C(1) << 50)

typedef enum {
    METHOD_TAPS,   /* goes through each window's taps */
    METHOD_LEVELS, /* see filter_next_level */
    METHOD_NETWORK,
    METHOD_BISECTION,
    METHOD_OVERLAP,
} Method;

typedef struct {
    const FilterPass *pass;
    Method method;
    Overlap overlap;
    int64_t positions, weights, twiddles, spectrum; /* in the routine's table */
} PassPlan;

/* A complex element counts as two here, along one more axis. */
typedef struct {
    Routine base;
    const Filter *filter;
    const struct FilterLoops *loops;
    DType dtype;
    int size, parts;
    uint64_t constant[2]; /* the bits for even and odd places */
    Coding coding;
    Network network;
    PassPlan plan[MAX_RANK];
} FilterRoutine;

/* Whether it is the median of 3 x 3 or 5 x 5 taps, with no step along the second of those axes. */
bool filter_is_small_square(const Filter *filter);

/* Of its passes' methods, the last in the list above. */
Method filter_last_method(const FilterRoutine *self);

/* Sets an element of an array of a linear filter's type. */
void filter_store_real(const FilterRoutine *self, char *array, int64_t index, double value);

/* The box at each place is `parts` boxes of `part_size` taps, and then `singles` taps. */
typedef struct {
    int64_t part_size, parts, singles;
    int64_t size;
} Level;

/* The level after that with boxes of `done` taps, on the way from 1 to `size`. Unlike a running
 * sum this never subtracts, so no element affects a window that does not hold it. */
Level filter_next_level(int64_t done, int64_t size);

int64_t layout_results(const PassLayout *layout);

/* The elements of the input with its edges filled in; at most 2^40. */
int64_t layout_padded(const PassLayout *layout);

/* Where a pass finds its input, output and own workspace: in a launch's array, and where in it. */
typedef struct {
    int array;
    int64_t offset;
} PassArray;

typedef struct {
    const PassPlan *plan;
    PassLayout layout;
    PassArray input, output, workspace;
} PassLaunch;

PassLaunch filter_pass_launch(const FilterRoutine *self, int number, const RoutineLaunch *launch);

/* host.c */

void filter_run(const Routine *routine, const RoutineLaunch *launch, void *const *data);
int64_t host_pass_workspace(const FilterRoutine *self, const PassPlan *plan,
                            const PassLayout *layout);

/* device.c */

bool filter_build(const Routine *routine, DeviceRoutine *device, Error *error);
bool filter_queue(const Routine *routine, const DeviceCall *call, Error *error);
int64_t device_pass_workspace(const FilterRoutine *self, const PassPlan *plan,
                              const PassLayout *layout);

/* trial.c */

bool filter_trial(const Routine *routine, RoutineTrial *trial);

#endif
