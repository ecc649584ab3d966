#include "kernels/opencl/routine_trial.h"
#include "kernels/order/quantile_routine.h"

/* Lines are long enough for two work-groups. */
enum { OUTER = 2, LENGTH = 307, INNER = 3, FRACTIONS = 2, GROUPS = 2 };

typedef struct {
    double fraction[FRACTIONS];
    int32_t start[GROUPS + 1];
    int32_t member[LENGTH];
} Table;

bool quantile_trial(const Routine *routine, RoutineTrial *trial)
{
    QuantileRoutine twin = *(const QuantileRoutine *)routine;
    bool has_members = twin.member != NULL;
    Table table = {{0.3, 0.5}, {0, has_members ? LENGTH / 3 : LENGTH, LENGTH}, {0}};
    for (int i = 0; i < LENGTH; i++)
        table.member[i] = i * 5 % LENGTH;
    twin.base.table = &table;
    twin.base.table_bytes = sizeof table;
    twin.quantiles.fractions = FRACTIONS;
    twin.quantiles.fraction = twin.quantiles.rising = table.fraction;
    twin.outer_axes = 1;
    twin.inner_axes = 4;
    twin.length = twin.longest_group = LENGTH;
    twin.groups = has_members ? GROUPS : 1;
    twin.start = table.start;
    twin.member = has_members ? table.member : NULL;

    KeyRule rule = twin.quantiles.rule;
    DType dtype = dtype_from_kind((char)(rule.negative ? 'f'
                                         : rule.flip   ? 'i'
                                                       : 'u'),
                                  (int)rule.bytes);
    int size = twin.quantiles.is_single ? sizeof(f32) : sizeof(f64);
    return routine_trial_input(trial, QUANTILE_BLOCK, (Shape){3, {OUTER, LENGTH, INNER}}, dtype,
                               rule.negative && !twin.quantiles.skips_nan ? VALUES_MODEST
                                                                          : VALUES_ANY) &&
           routine_trial_array(trial, QUANTILE_RESULTS,
                               (Shape){4, {FRACTIONS, OUTER, twin.groups, INNER}}, size) &&
           routine_trial_nearly(trial, &twin.base, size, 0);
}
