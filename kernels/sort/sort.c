#include "kernels/sort/sort.h"

#include "kernels/order/keys.h"

#include <stdio.h>

SortRule sort_rule(DType dtype)
{
    KeyRule rule = key_rule(dtype);
    return (SortRule){rule.flip, rule.infinity, .size = (u32)rule.bytes};
}

static DType result_dtype(const SortRule *rule, DType dtype, int64_t length)
{
    if (rule->gives == SORT_POSITIONS)
        return DTYPE_INT64;
    if (rule->gives == SORT_VALUES || rule->takes_pairs)
        return dtype;
    return rule->size <= sizeof(u32) && length <= UINT32_MAX ? DTYPE_UINT64 : DTYPE_COMPLEX128;
}

DType sorter_init(Sorter *sorter, DType dtype, int axis, int64_t length, bool takes_pairs,
                  uint32_t gives)
{
    static const RoutineOps OPS = {sort_on_host, sort_build, sort_queue, sort_trial,
                                   sorter_workspace};
    static const char *const RESULTS[] = {"values", "positions", "keys with positions"};
    *sorter = (Sorter){{.ops = &OPS}, sort_rule(dtype), axis, length > SORT_TILE};
    sorter->base.variant =
        (uint64_t)dtype << 4 | gives << 2 | (uint32_t)(2 * takes_pairs + sorter->merges);
    SortRule *rule = &sorter->rule;
    rule->takes_pairs = takes_pairs;
    rule->gives = gives;
    DType result = result_dtype(rule, dtype, length);
    rule->result_size = (u32)dtype_size(result);
    snprintf(sorter->base.notes, sizeof sorter->base.notes, "sorted %s along axis %d",
             RESULTS[gives], axis);
    return result;
}

int64_t sorter_workspace(const Routine *routine, const Shape *output, const Shape *input,
                         bool on_device)
{
    (void)output;
    const Sorter *self = (const Sorter *)routine;
    return (on_device ? sort_device_workspace
                      : sort_host_workspace)(&self->rule, lines_along(input, self->axis));
}

double sorter_host_seconds(const Sorter *sorter, int64_t length)
{
    bool is_narrow = sorter->rule.gives == SORT_VALUES && sorter->rule.size <= sizeof(u32);
    return (is_narrow ? 0.3e-9 : 0.7e-9) * log2((double)length + 2);
}
