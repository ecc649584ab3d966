#include "core/sizes.h"
#include "kernels/filter/routine.h"
#include "kernels/opencl/routine_trial.h"

/* As many as lead to the method that needs the most kernels. */
static int64_t choose_taps(const FilterRoutine *self)
{
    static const int64_t TAPS[] = {[METHOD_TAPS] = 5,
                                   [METHOD_LEVELS] = MOST_BOX_TAPS + 7,
                                   [METHOD_BISECTION] = MOST_WIRES + 1,
                                   [METHOD_OVERLAP] = 400};
    Method method = filter_last_method(self);
    return method == METHOD_NETWORK ? self->network.wires : TAPS[method];
}

/* The twin has one pass, down the columns. */
bool filter_trial(const Routine *routine, RoutineTrial *trial)
{
    const FilterRoutine *self = (const FilterRoutine *)routine;
    Trial *base = trial->trial;
    bool is_long = filter_last_method(self) == METHOD_OVERLAP;
    int64_t taps = choose_taps(self);
    Shape shape = {2, {is_long ? 3 * taps : 23, is_long ? 1 : 3}};
    Filter *twin = trial_allocate(base, sizeof *twin);
    double *weight = twin ? trial_allocate(base, taps * (int64_t)sizeof *weight) : NULL;
    if (!weight)
        return false;
    trial_fill(base, weight, taps, DTYPE_FLOAT64, VALUES_GENTLE);
    FilterKind kind = self->filter->kind;
    int64_t rank = self->plan->method == METHOD_NETWORK ? self->network.rank : taps / 3;
    *twin = (Filter){kind, rank, 1, shape, .passes = 1};
    twin->window[0] = (Window){taps, -taps / 2, 1, shape.dim[0], EDGE_REFLECT};
    twin->window[1] = (Window){1, 0, 1, shape.dim[1], EDGE_REFLECT};
    twin->pass[0] = (FilterPass){1, taps, NULL, kind == FILTER_WEIGH ? weight : NULL};
    const Routine *small = filter_routine(twin, self->dtype, GIB, &base->arena, base->error);
    bool is_linear = kind <= FILTER_MEAN;
    return small &&
           routine_trial_input(trial, FILTER_INPUT, shape, self->dtype,
                               is_linear || taps > MOST_BOX_TAPS ? VALUES_MODEST : VALUES_ANY) &&
           routine_trial_array(trial, FILTER_OUTPUT, shape, self->size) &&
           (is_linear ? routine_trial_nearly(trial, small, self->size, 1e-3 * (double)taps)
                      : routine_trial_exactly(trial, small));
}
